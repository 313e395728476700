"""Prediction errors: running means, and the paper's rule for reward and punishment."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from dn_ros.network.signals import Motor, Prediction, Supervision
from ontogeny_common.stored_names import DnErrorStatsKey, DnOutputKey


def compute_frame_errors(prediction: Prediction, labels: Supervision) -> dict[str, float]:
    """Return the error e_t of each labeled output: absolute for numbers, 0 or 1 for classes."""
    errors = {}
    if labels.disparity is not None and prediction.disparity is not None:
        errors[DnOutputKey.DISPARITY.value] = abs(prediction.disparity - labels.disparity)
    if labels.heading is not None:
        errors[DnOutputKey.HEADING.value] = float(prediction.heading != labels.heading)
    if labels.stop is not None:
        errors[DnOutputKey.STOP.value] = float(prediction.stop != labels.stop)
    if labels.angular is not None:
        errors[DnOutputKey.ANGULAR.value] = abs(prediction.angular - labels.angular)
    if labels.linear is not None:
        errors[DnOutputKey.LINEAR.value] = abs(prediction.linear - labels.linear)
    return errors


@dataclass
class ErrorStats:
    """The mean error of each output over the frames on which it had a label."""

    means: dict[str, float] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Return statistics that update the dictionaries of `record` in place."""
        return cls(record[DnErrorStatsKey.MEANS], record[DnErrorStatsKey.COUNTS])

    def to_record(self) -> dict[str, Any]:
        """Return the JSON value that a model stores."""
        return {DnErrorStatsKey.MEANS.value: self.means, DnErrorStatsKey.COUNTS.value: self.counts}

    def add(self, errors: dict[str, float]) -> None:
        """Update the means with one result of `compute_frame_errors` (eq. 4)."""
        for name, error in errors.items():
            count = self.counts[name] = self.counts.get(name, 0) + 1
            self.means[name] = (count - 1) / count * self.means.get(name, 0.0) + error / count


def compute_rewards(
    prediction: Prediction, labels: Supervision, punish_above: int = 2, reward_within: int = 0
) -> dict[Motor, float]:
    """Return the reinforcers of the paper's section IV: +1 is a reward and -1 a punishment.

    Heading and stop are rewarded when correct and punished otherwise. The disparity error is
    rounded to pixels; the paper's three passes use the limits (4, 2), (3, 1) and (2, 0).
    """
    errors = compute_frame_errors(prediction, labels)
    rewards: dict[Motor, float] = {}
    if "disparity" in errors:
        if round(errors["disparity"]) > punish_above:
            rewards["disparity"] = -1.0
        elif round(errors["disparity"]) <= reward_within:
            rewards["disparity"] = 1.0
    if "heading" in errors:
        rewards["heading"] = 1.0 - 2.0 * errors["heading"]
    if "stop" in errors:
        rewards["stop"] = 1.0 - 2.0 * errors["stop"]
    return rewards
