"""The experiment's tables and plot."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from dn_ros.experiment.lifetime import (
    SessionResult,
    compute_baseline_errors,
    compute_lifetime_errors,
)
from dn_ros.network.signals import MOTORS

_HEADER = ("Session", "Route", "Mode", "Measured", "Published", "Constant guess")
_AXIS_LABELS_AND_SCALES = (("Disparity, px", 1), ("Heading, %", 100), ("Stop/go, %", 100))

LEGEND = (
    "Each cell is the mean error of disparity, heading and stop/go. A supervised session's is 0\n"
    "by definition, so its row gives in brackets the prediction error before learning.\n"
    "The published figures are for the paper's own routes."
)


def _format_errors(means: Mapping[str, float]) -> str:
    templates = ("{:5.2f} px", "{:5.1%}", "{:5.1%}")
    return " ".join(
        template.format(means[motor]) if motor in means else "    -"
        for motor, template in zip(MOTORS, templates, strict=True)
    )


def format_table(results: Sequence[SessionResult], first_session: int = 1) -> str:
    """Format measured, published and baseline errors, from session number `first_session` on."""
    rows = []
    for result in results[first_session - 1 :]:
        plan, measured = result.plan, _format_errors(result.errors.means)
        rows.append(
            (
                str(plan.number),
                f"{plan.route_number}-{plan.frames}",
                plan.mode,
                f"({measured.strip()})" if plan.mode == "supervised" else measured,
                "{:.2f} px {:3.0%} {:3.0%}".format(*plan.published_errors),
                _format_errors(compute_baseline_errors(results, result).means),
            )
        )
    return tabulate(rows, _HEADER, "github", disable_numparse=True, stralign="right")


def plot_lifetime_errors(
    results_by_branch: Mapping[str, Sequence[SessionResult]], path: Path
) -> None:
    """Plot each branch's lifetime error and the session boundaries, and save it to `path`."""
    figure = Figure(figsize=(8, 6), layout="constrained")
    panels = figure.subplots(len(MOTORS), sharex=True)
    sessions = next(iter(results_by_branch.values()))
    boundaries = [0, *accumulate(len(result.frame_errors) for result in sessions)]
    for panel, motor, (label, scale) in zip(panels, MOTORS, _AXIS_LABELS_AND_SCALES, strict=True):
        for branch_name, results in results_by_branch.items():
            panel.plot(
                [scale * error for error in compute_lifetime_errors(results, motor)],
                label=branch_name,
            )
        for start, end in zip(boundaries[::2], boundaries[1::2], strict=False):
            panel.axvspan(start, end, color="0.93", zorder=0)
        panel.set(ylabel=label, xlim=(0, boundaries[-1]), ylim=(0, None))
    centers = [(start + end) / 2 for start, end in pairwise(boundaries)]
    session_axis = panels[0].secondary_xaxis("top", xlabel="Session")
    session_axis.set_xticks(centers, [str(result.plan.number) for result in sessions])
    panels[0].legend(loc="lower right")
    panels[-1].set_xlabel("Labeled frames")
    figure.suptitle("Lifetime average error")
    figure.savefig(path, dpi=110)
