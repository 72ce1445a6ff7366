from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from dave.workers.placement import Offer, place

CAMERAS = [f"c{number}" for number in range(12)]
_some = st.lists(st.sampled_from(CAMERAS), max_size=4)
_offers = st.dictionaries(
    st.sampled_from("abcd"),
    st.builds(
        Offer,
        cores=st.sampled_from([1, 2, 8]),
        max_cameras=st.none() | st.integers(1, 8),
        unseen=_some,
        reading=_some,
        costs=st.dictionaries(st.sampled_from(CAMERAS), st.floats(0.01, 1)),
    ),
    min_size=1,
)


def equals(names, **fields):
    return {name: Offer(cores=1, **fields) for name in names}


@given(_offers, st.dictionaries(st.sampled_from(CAMERAS), st.sampled_from("abcde")))
def test_a_plan_keeps_to_the_offers_and_once_carried_out_moves_nothing(offers, holders):
    plan = place(CAMERAS, offers, holders)
    assert place(CAMERAS[::-1], dict(reversed(offers.items())), holders) == plan
    assert place(CAMERAS, offers, plan) == plan
    shares = Counter(plan.values())
    for camera in CAMERAS:
        able = [name for name, offer in offers.items() if camera not in offer.unseen] or list(offers)
        if camera not in plan:
            assert all(shares[name] >= offers[name].max_cameras for name in able)
        else:
            assert plan[camera] in able
            assert plan[camera] == holders.get(camera) or shares[plan[camera]] <= (
                offers[plan[camera]].max_cameras or 99
            )


def test_a_death_moves_only_the_deads_cameras_and_a_newcomer_gets_only_its_share():
    before = place(CAMERAS, equals("abc"), {})
    assert Counter(before.values()) == {"a": 4, "b": 4, "c": 4}
    after = place(CAMERAS, equals("ab"), before)
    assert {camera for camera in CAMERAS if after[camera] != before[camera]} == {c for c in CAMERAS if before[c] == "c"}
    joined = place(CAMERAS, equals("abd"), after)
    assert [joined[camera] for camera in CAMERAS if joined[camera] != after[camera]] == ["d"] * 4


def test_load_is_measured_in_cores_and_not_in_cameras():
    costs = dict.fromkeys(CAMERAS, 0.05) | {"c0": 0.55}
    assert Counter(place(CAMERAS, equals("ab", costs=costs), {}).values()) == {"a": 1, "b": 11}
    assert Counter(place(CAMERAS, {"a": Offer(cores=1), "b": Offer(cores=3)}, {}).values()) == {"a": 3, "b": 9}


def test_neither_a_small_imbalance_nor_a_file_is_a_reason_to_move():
    holders = {f"c{number}": "ab"[number < 48] for number in range(100)}
    assert place(holders, equals("ab"), holders) == holders
    holders = dict.fromkeys(CAMERAS, "a")
    assert place(CAMERAS, equals("ab", reading=CAMERAS), holders) == holders
