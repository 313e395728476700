"""Correct a network for two minutes after a long life: `python -m benchmarks.teachability`.

Features are extracted once and replayed in a loop, so that hours of training take seconds.
"""

from __future__ import annotations

import argparse
import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks._drives import load_drive
from benchmarks.harness import format_markdown_table
from dn_ros.features.records import Features, StereoFeatures
from dn_ros.network.model import Model, TrainingFrame
from dn_ros.network.readout.base import MotorOutput
from dn_ros.network.settings import NetworkSettings
from dn_ros.network.signals import HEADINGS, Supervision
from ontogeny_common.runtime.threads import limit_thread_pools

CORRECTION_S = 120.0


class Sample(NamedTuple):
    """A frame's features, its ideal turning rate, and the distance of the nearest obstacle.

    `distance` is in units of the stop distance that is taught first.
    """

    features: Features
    angular: float
    distance: float


class Recording(NamedTuple):
    """Samples at `rate_hz`."""

    samples: Sequence[Sample]
    rate_hz: float


@dataclass(frozen=True)
class Policy:
    """A teacher. The defaults are those of the life before the correction."""

    steering_gain: float = 1.0
    steering_offset: float = 0.0
    speed: float = 0.2
    stop_distance: float = 1.0

    def compute_labels(self, sample: Sample) -> Supervision:
        """Return the teacher's command for `sample`."""
        if sample.distance < self.stop_distance:
            return Supervision(heading="straight", stop=True, angular=0.0, linear=0.0)
        angular = self.steering_gain * sample.angular + self.steering_offset
        return Supervision(angular=angular, linear=self.speed).fill_implied_labels()


CORRECTIONS = {
    "0.2 rad/s to the left": Policy(steering_offset=0.2),
    "Half the turning rate": Policy(steering_gain=0.5),
    "Twice the turning rate": Policy(steering_gain=2.0),
    "Mirrored steering": Policy(steering_gain=-1.0),
    "Half the speed": Policy(speed=0.1),
    "1.5 times the speed": Policy(speed=0.3),
    "Stop at 0.72 of the distance": Policy(stop_distance=0.72),
    "Stop at 1.4 times the distance": Policy(stop_distance=1.4),
}


def record_street(name: str, stereo: bool) -> Recording:
    """Extract the features of a recorded drive, whose first stop distance is 13 px of disparity."""
    extractor = Model(NetworkSettings(), stereo).extractor
    context, samples = extractor.create_context(), []
    for frame in load_drive(name):
        left, right = frame.images
        features = extractor.extract_features(left, right if stereo else None, context).features
        disparity_px = frame.labels.disparity or 25  # The label is missing above 24 px.
        samples.append(Sample(features, frame.labels.angular or 0.0, 13 / disparity_px))
    return Recording(samples, 10.0)


def teach_policy(
    model: Model, recording: Recording, policy: Policy, seconds: float, rate_hz: float
) -> Model:
    """Teach `seconds` of `recording`, looped and resampled to `rate_hz`. Return `model`."""
    motor_state = model.create_motor_state()
    labels = [policy.compute_labels(sample) for sample in recording.samples]
    for frame in range(round(seconds * rate_hz)):
        index = int(frame * recording.rate_hz / rate_hz) % len(labels)
        features, label = recording.samples[index].features, labels[index]
        output, record = model.predict(frame / rate_hz, features, motor_state)
        errors = {
            "heading": float(HEADINGS[output.heading] != label.heading),
            "stop": float(output.stop != label.stop),
        }
        model.learn(TrainingFrame(record._replace(period_s=1 / rate_hz), label, errors))
    return model


def copy_model(model: Model) -> Model:
    """Return an independent copy of a model with default settings."""
    stereo = isinstance(model.template, StereoFeatures)
    return Model(NetworkSettings(), stereo, copy.deepcopy(model.store.to_records()))


def predict_samples(model: Model, samples: Sequence[Sample]) -> list[MotorOutput]:
    """Predict each sample, without learning."""
    return [model.predict(0.0, item.features, model.create_motor_state())[0] for item in samples]


def _estimate_stop_distance(outputs: Sequence[MotorOutput], samples: Sequence[Sample]) -> float:
    """Return the true distance that best separates the stops from the other outputs."""
    distances = np.array([sample.distance for sample in samples])
    candidates = np.arange(0, 3, 0.01)
    errors = ((distances < candidates[:, None]) != [output.stop for output in outputs]).sum(axis=1)
    return float(np.median(candidates[errors == errors.min()]))


def measure_change(
    before: Sequence[MotorOutput],
    after: Sequence[MotorOutput],
    samples: Sequence[Sample],
    policy: Policy,
) -> float:
    """Return the change from the outputs `before` to `after`, as a fraction of the requested one.

    A velocity's change is projected onto the request. A steering gain applies to the network's own
    earlier output, so that its generalization error does not count as a failure to change.
    """
    if policy.stop_distance != 1:
        old, new = (_estimate_stop_distance(outputs, samples) for outputs in (before, after))
        return (new - old) / (policy.stop_distance - 1)
    moving = [(old, new) for old, new in zip(before, after, strict=True) if old.linear * new.linear]
    if policy.speed != Policy.speed:
        old_speed, new_speed = np.mean([(old.linear, new.linear) for old, new in moving], axis=0)
        return float((new_speed - old_speed) / (policy.speed - old_speed))
    old_rates, new_rates = np.array([(old.angular, new.angular) for old, new in moving]).T
    requested = (policy.steering_gain - 1) * old_rates + policy.steering_offset
    return float((new_rates - old_rates) @ requested / (requested @ requested))


def measure_corrections(
    model: Model, taught: Recording, unseen: Recording, rate_hz: float, policies: Iterable[Policy]
) -> Iterator[list[float]]:
    """Correct a copy of `model` by each policy, on the start of `taught`.

    Yields the fraction of the change on all of `taught`, and on `unseen`.
    """
    test_sets = taught.samples[::3], unseen.samples[::2]
    outputs = [predict_samples(model, samples) for samples in test_sets]
    for policy in policies:
        corrected = teach_policy(copy_model(model), taught, policy, CORRECTION_S, rate_hz)
        yield [
            measure_change(before, predict_samples(corrected, samples), samples, policy)
            for before, samples in zip(outputs, test_sets, strict=True)
        ]


def main() -> None:
    """Print the fraction of each correction that took effect, in taught and in unseen scenes."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.teachability", description=__doc__)
    parser.add_argument("--cameras", type=int, choices=(1, 2), default=2)
    parser.add_argument("--rate", type=float, default=10.0, help="frame rate, in Hz")
    parser.add_argument("--minutes", type=float, nargs="+", default=[3, 30, 300], help="of life")
    options = parser.parse_args()
    limit_thread_pools()
    taught, unseen = (record_street(name, options.cameras == 2) for name in ("nav-1", "nav-2"))
    columns = []
    for minutes in options.minutes:
        model = Model(NetworkSettings(), options.cameras == 2)
        teach_policy(model, taught, Policy(), 60 * minutes, options.rate)
        seen = taught._replace(samples=taught.samples[: round(60 * minutes * taught.rate_hz)])
        results = measure_corrections(model, seen, unseen, options.rate, CORRECTIONS.values())
        columns.append([", ".join(f"{value:.0%}" for value in pair) for pair in results])
    header = ["Correction", *(f"After {minutes:g} min" for minutes in options.minutes)]
    print(format_markdown_table(header, zip(CORRECTIONS, *columns, strict=True)))


if __name__ == "__main__":
    main()
