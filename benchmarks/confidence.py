"""Measure true and false low-confidence stops: `python -m benchmarks.confidence`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks._drives import create_network
from benchmarks.harness import format_markdown_table
from benchmarks.sequences import (
    SequenceFrame,
    drop_right_images,
    record_bag,
    record_route,
    replay_frames,
    teach_sequences,
)
from dn_ros.experiment.routes import SimulatedRoute
from dn_ros.network.network import Network
from dn_ros.pipeline.session import DnSession
from dn_ros.teaching.settings import SessionSettings
from ontogeny_common.imaging.image_bridges import Pixels
from ontogeny_common.runtime.threads import limit_thread_pools

TRIAL_COUNT = 20
_rng = np.random.default_rng(0)


def _add_noise(image: NDArray[np.generic], sigma: float) -> Pixels:
    noise = _rng.normal(0, sigma, image.shape)
    return np.clip(noise + image.astype(float), 0, 255).astype(np.uint8)


OCCLUSIONS: dict[str, Callable[[Pixels], Pixels]] = {
    "dark": lambda image: _add_noise(5 + 0.03 * image, 3),
    "noisy": lambda image: _add_noise(np.full_like(image, 60), 20),
    "blurred": lambda image: _add_noise(cv2.GaussianBlur(image, (0, 0), len(image) / 20), 2),
}


def transform_frames(
    frames: Sequence[SequenceFrame], transform: Callable[[Pixels], Pixels]
) -> list[SequenceFrame]:
    """Return the frames with `transform` applied to each image."""
    return [
        SequenceFrame(time, transform(left), None if right is None else transform(right))
        for time, left, right, _ in frames
    ]


def is_stopped_within_one_second(
    network: Network, familiar: Sequence[SequenceFrame], novel: Sequence[SequenceFrame]
) -> bool:
    """Replay `familiar`, then ten `novel` frames at 10 Hz. Return whether it stops for help."""
    frames = [
        frame._replace(time=1 + index / 10) for index, frame in enumerate((*familiar, *novel[:10]))
    ]
    *_, (_, last_result) = replay_frames(
        DnSession(network, SessionSettings("frozen"), "score"), frames
    )
    return last_result.needs_help and not last_result.linear and not last_result.angular


def measure_help_request_rate(network: Network, frames: Sequence[SequenceFrame]) -> float:
    """Measure the fraction of `frames` on which low confidence stops the robot."""
    session = DnSession(network, SessionSettings("frozen"), "score")
    return float(np.mean([result.needs_help for _, result in replay_frames(session, frames)]))


def _count_stops(
    network: Network,
    familiar: list[SequenceFrame],
    novel: list[SequenceFrame],
    transform: Callable[[Pixels], Pixels],
) -> int:
    starts = np.linspace(0, min(len(familiar), len(novel)) - 15, TRIAL_COUNT).astype(int)
    return sum(
        is_stopped_within_one_second(
            network,
            familiar[start : start + 5],
            transform_frames(novel[start + 5 : start + 15], transform),
        )
        for start in starts
    )


def main() -> None:
    """Print a row for each taught scene and camera count."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.confidence", description=__doc__)
    parser.add_argument("--seed", type=int, default=1000, help="seed of the teaching walkway")
    seed = parser.parse_args().seed
    limit_thread_pools()
    park = [record_route(SimulatedRoute(seed, 2700))]
    park.append(
        [
            frame
            for index in range(1, 6)
            for frame in record_route(SimulatedRoute(seed + index, 600))
        ]
    )
    streets = [record_bag(name) for name in ("nav-1", "nav-2", "nav-3")]
    track = [record_bag(name) for name in ("track-teach", "track-test")]
    winter = record_route(SimulatedRoute(seed, 600, winter=True))
    scenes = {"summer": park[-1], "winter": winter, "streets": streets[-1], "track": track[-1]}
    rows = []
    for taught_scene, sequences in (("summer", park), ("streets", streets), ("track", track)):
        for is_stereo in (True, False) if sequences[0][0].right is not None else (False,):
            *teaching_sequences, unseen = (
                sequences if is_stereo else map(drop_right_images, sequences)
            )
            network, size = (
                teach_sequences(create_network(), *teaching_sequences),
                unseen[0].left.shape[1::-1],
            )
            row = [
                taught_scene,
                "2" if is_stereo else "1",
                f"{measure_help_request_rate(network, unseen):.1%}",
            ]
            row += [
                str(_count_stops(network, unseen, unseen, occlusion))
                for occlusion in OCCLUSIONS.values()
            ]
            for name, scene in scenes.items():
                if name == taught_scene or (is_stereo and scene[0].right is None):
                    row.append("")
                else:
                    novel = scene if is_stereo else drop_right_images(scene)
                    resize = partial(cv2.resize, dsize=size)
                    row.append(str(_count_stops(network, unseen, novel, resize)))
            rows.append(row)
    header = (
        "Taught",
        "Cameras",
        "Stopped on unseen routes",
        *map(str.capitalize, (*OCCLUSIONS, *scenes)),
    )
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    main()
