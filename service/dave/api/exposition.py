"""Prometheus' text format, written directly: a thousand cameras are tens of thousands of lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from math import isnan

from dave.schema.metrics import CATALOGUE, SUM, Metric, Series

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


@lru_cache(2**14)
def _pair(name: str, value: str) -> str:
    return f'{name}="{value.translate(_ESCAPES)}"'


def _sample(name: str, pairs: str, value: float) -> str:
    number = "NaN" if isnan(value) else f"{value:.14g}"
    return f"{name}{{{pairs}}} {number}\n" if pairs else f"{name} {number}\n"


def _histogram(metric: Metric, series: Mapping[Series, float]) -> Iterator[str]:
    name, bounds = metric.name, [*(str(float(bound)) for bound in metric.buckets), "+Inf"]
    buckets = [(str(index), f'le="{bound}"}}') for index, bound in enumerate(bounds)]
    grouped = defaultdict[Series, dict[str, float]](dict)
    for key, amount in series.items():
        grouped[key[:-1]][key[-1]] = amount
    for labels, amounts in grouped.items():
        pairs, count = ",".join(map(_pair, metric.labels, labels)), 0
        start = f"{name}_bucket{{{pairs}," if pairs else f"{name}_bucket{{"
        for index, end in buckets:
            count += int(amounts.get(index, 0))
            yield f"{start}{end} {count}\n"
        yield _sample(f"{name}_count", pairs, count)
        yield _sample(f"{name}_sum", pairs, amounts.get(SUM, 0))


def family(metric: Metric, series: Mapping[Series, float]) -> Iterator[str]:
    """`series` are without the metric's name. A metric is a gauge unless it has buckets or its name ends in _total."""
    kind = "histogram" if metric.buckets else "counter" if metric.name.endswith("_total") else "gauge"
    yield f"# HELP {metric.name} {metric.help}\n# TYPE {metric.name} {kind}\n"
    if metric.buckets:
        yield from _histogram(metric, series)
    else:
        for labels, value in series.items():
            yield _sample(metric.name, ",".join(map(_pair, metric.labels, labels)), value)


def by_label(name: str, description: str, label: str, values: Mapping[str, float]) -> Iterator[str]:
    return family(Metric(name, description, (label,)), {(key,): value for key, value in values.items()})


def single(name: str, description: str, value: float | None) -> Iterator[str]:
    return family(Metric(name, description), {} if value is None else {(): value})


def counted(totals: Mapping[Series, float], cameras: Iterable[str]) -> Iterator[str]:
    """The whole catalogue. A camera's plain counters start at 0, so that Prometheus sees their first increase."""
    zeros: dict[Series, float] = {(camera,): 0.0 for camera in cameras}
    found: dict[str, dict[Series, float]] = {
        name: {**zeros} if metric.labels == ("camera",) else {} for name, metric in CATALOGUE.items()
    }
    for series, amount in totals.items():
        # Totals outlive an upgrade, and another version may have counted what this one does not know.
        if (metric := CATALOGUE.get(series[0])) and len(series) == 1 + len(metric.labels) + bool(metric.buckets):
            found[metric.name][series[1:]] = amount
    for name, metric in CATALOGUE.items():
        yield from family(metric, found[name])
