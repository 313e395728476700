"""Learn a new route from reward and punishment alone: `python -m benchmarks.rewards`."""

from __future__ import annotations

import argparse
import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks._drives import create_network
from benchmarks.harness import format_markdown_table
from benchmarks.sequences import (
    SequenceFrame,
    drop_right_images,
    record_bag,
    record_route,
    replay_frames,
    run_session,
    teach_sequences,
)
from dn_ros.experiment.routes import SimulatedRoute
from dn_ros.network.network import Network
from dn_ros.pipeline.session import DnSession
from dn_ros.teaching.settings import SessionSettings
from ontogeny_common.runtime.threads import limit_thread_pools

PASS_COUNT = 3

FeedbackSchedule = Callable[[Network, Sequence[SequenceFrame]], object]


def apply_delayed_feedback(
    network: Network,
    frames: Sequence[SequenceFrame],
    delay_range_s: tuple[float, float],
    period_s: float = 0.0,
) -> None:
    """Score one frame's heading per `period_s`, and reward it after a uniform random delay."""
    session = DnSession(network, SessionSettings("reinforce"), "score")
    rng = np.random.default_rng(network.learned_frame_count)
    pending_rewards: list[tuple[float, float]] = []
    last_scored_at = -math.inf
    for (frame, result), next_frame in zip(
        replay_frames(session, frames), frames[1:], strict=False
    ):
        if frame.labels.heading and frame.time - last_scored_at >= period_s - 1e-3:
            last_scored_at = frame.time
            reward = 1.0 if result.prediction.heading == frame.labels.heading else -1.0
            heapq.heappush(pending_rewards, (frame.time + rng.uniform(*delay_range_s), reward))
        while pending_rewards and pending_rewards[0][0] < next_frame.time:
            session.apply_feedback(*heapq.heappop(pending_rewards), ("heading",))


FEEDBACK_SCHEDULES: dict[str, FeedbackSchedule] = {
    "Each frame, at once": partial(run_session, mode="reinforce", labels_as="reinforcement"),
    "Each frame, 0.5 s late": partial(apply_delayed_feedback, delay_range_s=(0.5, 0.5)),
    "Once a second, 0.3 to 1 s late": partial(
        apply_delayed_feedback, delay_range_s=(0.3, 1.0), period_s=1.0
    ),
}


def measure_heading_errors(
    network: Network, route: Sequence[SequenceFrame], *schedules: FeedbackSchedule
) -> Iterator[float]:
    """Yield the odd frames' heading error: frozen, supervised, and reinforced by each schedule.

    Supervision and reinforcement use the even frames.
    """
    even, odd = route[::2], route[1::2]
    yield run_session(network, odd).means["heading"]
    yield run_session(teach_sequences(network.copy(), even), odd).means["heading"]
    for schedule in schedules:
        reinforced = network.copy()
        for _ in range(PASS_COUNT):
            schedule(reinforced, even)
        yield run_session(reinforced, odd).means["heading"]


def _load_route_sequences(seed: int) -> Iterator[tuple[str, list[list[SequenceFrame]]]]:
    walkways = SimulatedRoute(seed, 2700), SimulatedRoute(seed + 1, 2700, winter=True)
    summer, winter = map(record_route, walkways)
    yield "A summer walkway, then a winter one", [summer, winter]
    yield (
        "A walkway with one camera, then track-test",
        [drop_right_images(summer), record_bag("track-test")],
    )
    for names in (("nav-1", "nav-2"), ("nav-1", "nav-2", "nav-3"), ("track-teach", "track-test")):
        yield f"{' and '.join(names[:-1])}, then {names[-1]}", [record_bag(name) for name in names]


def main() -> None:
    """Print each route's heading errors, with the fraction of the gap that each schedule closes."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rewards", description=__doc__)
    parser.add_argument("--seed", type=int, default=1000, help="seed of the teaching walkway")
    seed = parser.parse_args().seed
    limit_thread_pools()
    rows = []
    for name, (*teaching_routes, new_route) in _load_route_sequences(seed):
        frozen, supervised, *reinforced_errors = measure_heading_errors(
            teach_sequences(create_network(), *teaching_routes),
            new_route,
            *FEEDBACK_SCHEDULES.values(),
        )
        cells = [
            f"{error:.1%} ({(frozen - error) / (frozen - supervised):.0%})"
            for error in reinforced_errors
        ]
        rows.append([name, f"{frozen:.1%}", f"{supervised:.1%}", *cells])
    print(format_markdown_table(("Routes", "Frozen", "Supervised", *FEEDBACK_SCHEDULES), rows))


if __name__ == "__main__":
    main()
