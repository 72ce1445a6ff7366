"""How often an attribute is named rightly, and what it is mistaken for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from pydantic import BaseModel

from dave_models.labels import category_of


class Answer(NamedTuple):
    label: str
    guess: str
    given: bool
    """Whether the guess was sure enough to be given, and not `unknown`."""


class AttributeReport(BaseModel):
    crops: int
    commonest: float
    """The accuracy of always naming the commonest label."""
    accuracy: float
    """Of the best guess."""
    answered: float
    right_when_answered: float | None
    recall: dict[str, float]
    confusion: dict[str, dict[str, int]]
    """For each label, how often each value was the best guess."""

    @classmethod
    def of(cls, answers: Sequence[Answer], values: Sequence[str]) -> Self:
        labels, pairs = Counter(each.label for each in answers), Counter((each.label, each.guess) for each in answers)
        seen = [value for value in values if any(value in pair for pair in pairs)]
        given = [each.label == each.guess for each in answers if each.given]
        return cls(
            crops=len(answers),
            commonest=max(labels.values()) / len(answers),
            accuracy=sum(pairs[label, label] for label in labels) / len(answers),
            answered=len(given) / len(answers),
            right_when_answered=sum(given) / len(given) if given else None,
            recall={label: pairs[label, label] / labels[label] for label in seen if label in labels},
            confusion={label: {guess: pairs[label, guess] for guess in seen} for label in seen if label in labels},
        )


def exact_labels(labels: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Those of a crop's labels that name one value. A car of unknown body has a category, but no type."""
    possible = {**labels, "category": list({category_of(value) for value in labels.get("type", ())})}
    return {attribute: values[0] for attribute, values in possible.items() if len(values) == 1}
