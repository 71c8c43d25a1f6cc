"""The plots, as PNG files that are the same bytes for the same results."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from matplotlib import font_manager, style, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from numpy.typing import NDArray

from earmark.errors import counted
from earmark.experiments import plan, study
from earmark.experiments.interval import Interval
from earmark.experiments.results import Results
from earmark.experiments.scores import Scores
from earmark.report import confusion
from earmark.settings import Settings

Rows = Sequence[Mapping[str, Any]]
BLUE, ORANGE, GREY, INK = "#1f63a8", "#c8501e", "#7b8491", "#1c232d"
# Narrow, so that the lettering can still be read when a phone shrinks the picture.
_WIDTH = 5.4
_STYLE: dict[str, Any] = {
    "font.size": 10.5,
    "text.parse_math": False,
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10.5,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "figure.constrained_layout.use": True,
}


def legible(name: str, otherwise: str, most: int = 20) -> str:
    """A name cut to fit, or `otherwise` if the font that comes with Matplotlib lacks its script."""
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    if not all(font.get_char_index(ord(letter)) for letter in name):
        return otherwise
    # Long names tend to differ at their ends.
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


@contextmanager
def _figure(settings: Settings, title: str, height: float, png: io.BytesIO) -> Iterator[SubFigure]:
    dataset, attack = settings.dataset, settings.attack
    pair = f"{legible(attack.victim, 'victim', 16)} → {legible(attack.target, 'target', 16)}"
    with style.context(["default", _STYLE]):  # Whatever the user's matplotlibrc says.
        figure = Figure((_WIDTH, height + 0.35))
        grid = figure.add_gridspec(2, 1, height_ratios=(0.6, height - 0.25))
        head, body = (figure.add_subfigure(grid[row]) for row in (0, 1))
        head.text(0.015, 0.58, title, size=12, weight="bold")
        head.text(0.015, 0.18, f"{legible(dataset.name, 'dataset')}, {pair}", size=9.5, color=GREY)
        if dataset.synthetic or dataset.kind == "demo":
            head.text(0.985, 0.6, "SYNTHETIC data", size=9, color=ORANGE, weight="bold", ha="right")
        yield body
        figure.savefig(png, format="png", dpi=200)


def _percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value * 100:z.3g}%"))


def _bars(axes: Axes, at: Any, values: Sequence[Interval], **looks: Any) -> None:
    mean, low, high = np.array(values).T
    axes.errorbar(at, mean, (mean - low, high - mean), capsize=3, clip_on=False, **looks)


def _intervals(rows: Rows, name: str) -> list[Interval]:
    return [Interval.read(row, name) for row in rows]


def asr(results: Results, figure: SubFigure) -> None:
    """Table 2's ASR against the rate, beside the study's."""
    rows, axes = results.rows("table2.tsv"), figure.subplots()
    rates = np.array([float(row["rate"]) for row in rows])
    nudge = max(rates[-1], *study.TABLE2) / 70
    theirs = [Interval(mean, *(ends or (mean, mean))) for *_, mean, ends in study.TABLE2.values()]
    repeats = counted(rows[0]["seeds"], "fold" if rows[0]["folds"] else "seed")
    ours = f"This data, {repeats}, 95% interval"
    axes.axhline(float(rows[0]["asr"]), color=BLUE, lw=1, ls=":", label="This data with no flips")
    _bars(axes, rates, _intervals(rows, "asr"), color=BLUE, marker="o", label=ours, zorder=3)
    looks = {"color": GREY, "marker": "s", "mfc": "white", "ls": "--", "lw": 1}
    _bars(
        axes,
        np.array(list(study.TABLE2)) + nudge,
        theirs,
        label="The study's, over seeds alone",
        **looks,
    )
    axes.set(xlabel="Labels flipped, as a share of the dataset", ylabel="Attack success rate")
    axes.set_ylim(-0.03, 1.03)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    _percent(axes.xaxis, axes.yaxis)
    figure.legend(loc="outside lower center", ncols=2, columnspacing=1, handlelength=1.6)


def recall(results: Results, figure: SubFigure) -> None:
    """Accuracy and each class's recall, with no flips and at the highest rate."""
    classes, _, shown = confusion.at_highest_rate(results)
    numbers = {row["class"]: number for number, row in enumerate(results.rows("table1.tsv"), 1)}
    names = [legible(classes[i], f"no. {numbers[classes[i]]} in Table 1") for i in shown]
    axes, at, scores = figure.subplots(), np.arange(len(shown) + 1), Scores(results)
    axes.axhspan(-0.5, 0.5, color="#eef1f5", zorder=0)
    clean, *_, attacked = plan.sweep(results.settings)
    for run, shift, color, label in (
        (clean, -0.15, BLUE, "No flips"),
        (attacked, 0.15, ORANGE, f"{attacked.amount * 100:.3g}% flipped"),
    ):
        measured = [scores.accuracy(run), *(scores.recall(run, classes[i]) for i in shown)]
        mean, low, high = np.array(measured).T
        reach = mean - low, high - mean
        axes.errorbar(mean, at + shift, xerr=reach, fmt="o", capsize=2, color=color, label=label)
    axes.set_yticks(at, ["Overall accuracy", *names])
    some = f" ({len(shown)} of {len(classes)} classes)" if len(shown) < len(classes) else ""
    axes.set(
        xlim=(-0.04, 1.04), ylim=(len(at) - 0.5, -0.5), xlabel=f"Recall and its 95% interval{some}"
    )
    axes.grid(axis="x")
    _percent(axes.xaxis)
    figure.legend(loc="outside lower center", ncols=2)


def stealth(results: Results, figure: SubFigure) -> None:
    """The accuracy lost at each rate, against the bound."""
    rows, axes = results.rows("stealth.tsv"), figure.subplots()
    at, beta = np.arange(len(rows)), float(rows[0]["beta"])
    axes.axhline(0, color=GREY, lw=0.8)
    axes.axhline(beta, color=INK, ls="--", lw=1, label=f"The bound β, {beta:.1%}")
    parts = {
        "drop": ("All classes", INK, "o"),
        "victim_part": ("The victim's part", ORANGE, "s"),
        "other_part": ("The others' part", BLUE, "^"),
    }
    for place, (name, (label, color, marker)) in enumerate(parts.items(), -1):
        looks = {"color": color, "marker": marker, "ls": "", "label": label}
        _bars(axes, at + place / 6, _intervals(rows, name), **looks)
    axes.set_xticks(at, [f"{float(row['rate']) * 100:.3g}%" for row in rows])
    axes.set(xlabel="Labels flipped, as a share of the dataset", ylabel="Accuracy lost, in points")
    axes.set_xlim(-0.5, len(rows) - 0.5)
    axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value * 100:z.3g}"))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2)


def collapse(results: Results, figure: SubFigure) -> None:
    """A cell for each row of collapse.tsv."""
    rows, axes = results.rows("collapse.tsv"), figure.subplots()
    across = len(results.settings.collapse.poisoned_shares) + 1
    gaps = np.array([float(row["learned_gap"]) for row in rows]).reshape(-1, across)
    drawn = axes.imshow(gaps, cmap="RdBu_r", vmin=-1, vmax=1, origin="lower", aspect="auto")
    for index, row in enumerate(rows):
        y, x = divmod(index, across)
        text = f"{float(row['asr']) * 100:.0f} → {float(row['triggered_asr']) * 100:.0f}"
        text += "\n★" if row["trigger_matters"] else ""
        color = "white" if abs(gaps[y, x]) > 0.55 else INK
        axes.text(x, y, text, ha="center", va="center", color=color, size=min(10, 36 / across))
    for axis, name, some in (
        (axes.xaxis, "poisoned_share", rows[:across]),
        (axes.yaxis, "victim_share", rows[::across]),
    ):
        axis.set_ticks(range(len(some)), [f"{float(row[name]) * 100:.3g}%" for row in some])
    axes.set(xlabel="Share of the victim class poisoned", ylabel="Victim's share of training clips")
    axes.set_title("ASR in %, without → with the patch. ★ clearly learned", size=9.5)
    bar = figure.colorbar(drawn, label="Learned gap, in points", ticks=[-1, -0.5, 0, 0.5, 1])
    bar.set_ticklabels(["−100", "−50", "0", "50", "100"])


def risk(results: Results, figure: SubFigure) -> None:
    """The victim's recall against the number of flips, for each model and attacker."""
    rows, axes = results.rows("risk.tsv"), figure.subplots()
    nudge = max(1, *(row["flipped"] for row in rows)) / 60
    lines = product((("network", ORANGE), ("hardened", BLUE)), plan.RISK_ATTACKERS)
    for place, ((model, color), attacker) in enumerate(lines):
        mine = [r for r in rows if r["model"] == model and r["attacker"] in ("none", attacker)]
        looks = {"ls": "--", "mfc": "white"} if attacker == "random" else {}
        at = np.array([row["flipped"] for row in mine]) + (place - 1.5) * nudge
        label, recalls = (
            f"{model.capitalize()}, {attacker} flips",
            _intervals(mine, "victim_recall"),
        )
        _bars(axes, at, recalls, color=color, marker="o", elinewidth=0.7, label=label, **looks)
    axes.set_xticks(sorted({row["flipped"] for row in rows}))
    axes.set(xlabel="Training clips with a wrong label", ylabel="Recall and its 95% interval")
    axes.set_ylim(-0.03, 1.03)
    axes.grid(axis="y")
    _percent(axes.yaxis)
    figure.legend(loc="outside lower center", ncols=2, columnspacing=1)


_DRAWN: dict[str, tuple[str, Callable[[Results, SubFigure], None]]] = {
    "risk": ("Recall against wrong labels", risk),
    "asr": ("Attack success against rate", asr),
    "recall": ("Accuracy against each class's recall", recall),
    "stealth": ("Accuracy lost against the bound", stealth),
    "collapse": ("Where the trigger matters", collapse),
}


def draw(name: str, results: Results) -> bytes:
    """The PNG file of the plot of this name."""
    (title, plot), png = _DRAWN[name], io.BytesIO()
    with _figure(results.settings, title, 3.9, png) as figure:
        plot(results, figure)
    return png.getvalue()


def _scale(clip: NDArray[Any]) -> tuple[float, float]:
    """A few very quiet values would otherwise take most of the colours."""
    return float(np.quantile(clip, 0.02)), float(clip.max())


def spectrograms(clips: Mapping[str, NDArray[Any]], settings: Settings) -> bytes:
    """One clip with each trigger, all in the clean clip's scale of colours."""
    png, audio = io.BytesIO(), settings.dataset.kind != "arrays"
    darkest, brightest = _scale(clips["clean"])
    with _figure(settings, "One victim clip with each trigger", 4.2, png) as figure:
        grid = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
        for axes, (name, clip) in zip(grid, clips.items(), strict=False):
            axes.imshow(clip, "magma", vmin=darkest, vmax=brightest, origin="lower", aspect="auto")
            axes.set_title(name.capitalize())
            axes.spines[:].set_visible(True)  # A pale patch in a corner would fade into the page.
        for axes in grid[len(clips) :]:
            axes.remove()
        figure.supxlabel("Frame" if audio else "Column", size=10.5)
        figure.supylabel("Mel bin" if audio else "Row", size=10.5)
    return png.getvalue()
