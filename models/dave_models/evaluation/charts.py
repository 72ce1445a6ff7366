"""Reports as charts."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from dave_models.evaluation.attributes import AttributeReport
from dave_models.evaluation.detection import RECALLS, DetectionReport
from dave_models.evaluation.matching import LONG_SIDE_PX, VERDICTS
from dave_models.reid.metrics import ReidReport

_VERDICT_COLORS = ("#bbbbbb", "#e69f00", "#56b4e9", "#d55e00")


def _text(name: str) -> str:
    """Matplotlib reads dollars as mathematics, and leaves out of legends what starts with an underscore."""
    return name.replace("$", r"\$").lstrip("_")


def precision_recall(reports: Mapping[str, DetectionReport]) -> Figure:
    figure = Figure(figsize=(9, 4), layout="constrained")
    loose, tight = figure.subplots(1, 2, sharey=True)
    for name, report in reports.items():
        loose.plot(RECALLS, report.curve50, label=f"{_text(name)}, AP {report.ap50:.3f}")
        tight.plot(RECALLS, report.curve70, label=f"{_text(name)}, AP {report.ap70:.3f}")
    for axes, title in ((loose, "IoU 0.5"), (tight, "IoU 0.7")):
        axes.set(title=f"{title}, mean over cameras", xlabel="recall", xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    loose.set_ylabel("precision")
    return figure


def recall_by_size(reports: Mapping[str, DetectionReport]) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(reports)
    for number, (name, report) in enumerate(reports.items()):
        places = np.arange(len(report.sizes)) - 0.4 + width * (number + 0.5)
        recalls = [size.recall for size in report.sizes.values()]
        bars = axes.bar(places, recalls, width, label=f"{_text(name)}, from score {report.working_score:.2f}")
        axes.bar_label(bars, fmt="%.2f", fontsize="x-small")
    ticks = [f"{name}\n({size.vehicles})" for name, size in next(iter(reports.values())).sizes.items()]
    axes.set_xticks(range(len(ticks)), ticks)
    axes.set(xlabel=f"vehicle's longer side in a {LONG_SIDE_PX}-pixel picture (vehicles)", ylabel="recall at IoU 0.5")
    axes.set_ylim(0, 1.08)
    figure.legend(loc="outside upper center", ncols=2, fontsize="small")
    return figure


def error_analysis(reports: Mapping[str, DetectionReport]) -> Figure:
    figure = Figure(figsize=(8, 1.4 + 0.5 * len(reports)), layout="constrained")
    axes = figure.subplots()
    counts = np.array([list(report.verdicts.values()) for report in reports.values()])
    shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
    names = [f"{_text(name)}\n({total} boxes)" for name, total in zip(reports, counts.sum(1), strict=True)]
    for verdict, color, share, end in zip(VERDICTS, _VERDICT_COLORS, shares.T, shares.cumsum(1).T, strict=True):
        bars = axes.barh(names, share, left=end - share, color=color, label=verdict)
        axes.bar_label(bars, [f"{each:.0f}" if each >= 2 else "" for each in share], label_type="center")
    axes.set(xlabel="% of boxes from the working score up, at IoU 0.7", xlim=(0, 100))
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=len(VERDICTS))
    return figure


def confusion(attribute: str, report: AttributeReport) -> Figure:
    labels, guesses = list(report.confusion), list(next(iter(report.confusion.values())))
    counts = np.array([list(row.values()) for row in report.confusion.values()])
    shares = counts / counts.sum(1, keepdims=True)
    figure = Figure(figsize=(2.8 + 0.42 * len(guesses), 2.2 + 0.42 * len(labels)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*counts.nonzero(), strict=True):
        color = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=color)
    axes.set_xticks(range(len(guesses)), guesses, rotation=45, ha="right")
    axes.set_yticks(range(len(labels)), [f"{label} {report.recall[label]:.0%}" for label in labels])
    axes.set(title=f"{attribute}: {report.accuracy:.0%} of {report.crops}", xlabel="best guess", ylabel="label, recall")
    return figure


def cmc(reports: Mapping[str, ReidReport]) -> Figure:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for name, report in reports.items():
        axes.plot(range(1, len(report.cmc) + 1), report.cmc, label=f"{_text(name)}, mAP {report.mean_ap:.3f}")
    axes.set(xlabel="answers looked at", ylabel="share of queries with a match among them", ylim=(0, 1.02))
    axes.margins(x=0)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize="small")
    return figure
