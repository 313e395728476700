"""The speed of DN's `Network` at ten times the size, and of the paper preset beside NumPy."""

from __future__ import annotations

import itertools
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks._drives import DriveFrame, create_network, load_drive, teach_drives
from benchmarks.harness import (
    Comparison,
    Measurement,
    SpeedResult,
    get_data_directory,
    measure_cpu_seconds,
)
from benchmarks.speed._numpy_dn import NumpyNetwork
from benchmarks.speed.frame import VGA_SIZE, measure_storage, resize_to_color
from dn_ros.network.network import Network
from dn_ros.teaching.model import open_network
from ontogeny_common.migrations import FORMAT
from ontogeny_common.modelfile import ModelFile, get_model_format
from ontogeny_common.storage.database import connect_database, read_rows
from ontogeny_common.storage.records import unpack_record
from ontogeny_common.stored_names import DnRecordName, DnSettingKey

Workload = Callable[[DriveFrame], object]
FrameSource = Callable[[Sequence[DriveFrame]], Iterator[DriveFrame]]
_BURST_FRAME_COUNT = 50


def convert_to_color(size: tuple[int, int], frames: Sequence[DriveFrame]) -> Iterator[DriveFrame]:
    """Lazily resize `frames` to `size` and convert them to BGR, scaling the disparity labels."""
    for frame in frames:
        disparity = frame.labels.disparity
        labels = replace(frame.labels, disparity=disparity and disparity * size[0] / 144)
        yield replace(frame, labels=labels).transform_images(partial(resize_to_color, size))


def measure_frame_times(
    frames: Sequence[DriveFrame], source: FrameSource, *workloads: Workload
) -> list[float]:
    """Measure each workload's CPU seconds per frame, as the median of alternating bursts."""
    bursts = [
        [
            statistics.mean(
                measure_cpu_seconds(partial(workload, frame))
                for frame in source(frames[start : start + _BURST_FRAME_COUNT])
            )
            for workload in workloads
        ]
        for start in range(0, len(frames), _BURST_FRAME_COUNT)
    ]
    return [statistics.median(times) for times in zip(*bursts, strict=True)]


def create_learning_workload(network: Network) -> Workload:
    """Create a workload that predicts and learns a frame."""
    return lambda frame: network.step(frame.stamp, *frame.images, "supervised", frame.labels)


def create_full_network(size: tuple[int, int], **settings: object) -> Network:
    """Create a network for the aspect ratio of `size`, and fill it with row-permuted frames."""
    network = create_network(**settings)
    rng, shape = np.random.default_rng(0), (144, round(144 * size[1] / size[0]))
    routes = [
        frame.transform_images(lambda image: cv2.resize(image, shape))
        for frame in load_drive("nav-1")
    ]
    network.warm_up()
    while len(set(network.get_neuron_counts())) > 1:
        bands = np.array_split(np.arange(shape[1]), 6)
        rows = np.concatenate([bands[band] for band in rng.permutation(6)])
        teach_drives(
            network,
            [frame.transform_images(partial(np.take, indices=rows, axis=0)) for frame in routes],
        )
    return network


def measure_default_preset() -> Iterator[SpeedResult]:
    """Time the reactive network alone on an untaught route, where it grows and merges neurons."""
    frames = load_drive("nav-2")[:500]
    neuron_count = create_network().settings.hidden.neurons
    for settings in ({}, {"hidden__neurons": 10 * neuron_count, "hidden__novelty": 0.98}):
        network = create_full_network(VGA_SIZE, **settings)
        name = f"DN with {network.settings.hidden.neurons:,} neurons"
        seconds = measure_frame_times(
            frames, partial(convert_to_color, VGA_SIZE), create_learning_workload(network)
        )
        yield Measurement(f"{name}: `Network.step` on a 640 x 480 pair, learning", *seconds)
        yield from measure_storage(name, network)


def measure_paper_preset() -> Iterator[SpeedResult]:
    """Compare the winners from identical weights, and then time both networks at full capacity.

    The equations double a rounding error every few frames, so any two implementations diverge
    unless their weights are synchronized.
    """
    frames = [
        frame.transform_images(lambda image: cv2.resize(image, (135, 135)))
        for frame in load_drive("nav-1") + load_drive("nav-2")
        if frame.labels.disparity is not None
    ]
    frames = [replace(frame, stamp=index / 10) for index, frame in enumerate(frames)]
    compared_frames, timed_frames = frames[:2000], frames[2000:2800]
    network, baseline, agreement_count = (
        create_network("paper", hidden__growth_rate=1.0),
        NumpyNetwork(),
        0,
    )
    for frame in compared_frames:
        network.predict(frame.stamp, *frame.images)
        agreement_count += set(network.get_winner_indices()) == set(
            baseline.step(*frame.images, frame.labels)
        )
        network.learn("supervised", frame.labels)
        baseline.load_weights(network.take_changes())
    workloads = (
        create_learning_workload(network),
        lambda frame: baseline.step(*frame.images, frame.labels),
    )
    ontogeny_seconds, baseline_seconds = measure_frame_times(timed_frames, iter, *workloads)
    note = f"The same winners in all nine columns on {agreement_count:,} "
    note += f"of {len(compared_frames):,} frames"
    title = "DN, paper preset, 9 x 900 neurons, learning"
    yield Comparison(
        title, ontogeny_seconds, "The same equations in float32 NumPy", baseline_seconds, 3, note
    )
    yield from measure_storage("DN, paper preset", network)


def write_format_1_model(path: Path, scale: int) -> int:
    """Write the recorded format 1 model with each neuron `scale` times. Return their number."""
    source = shutil.copyfile(
        get_data_directory() / "models" / "dn-format-1.model", f"{path}.source"
    )
    with closing(connect_database(Path(source))) as connection:
        records = {name: unpack_record(*packed) for name, _, *packed in read_rows(connection)}
    settings, neuron_counts = (
        records[DnRecordName.SETTINGS],
        records[DnRecordName.HIDDEN_NEURON_COUNTS],
    )
    capacity, used_count = settings[DnSettingKey.MAX_NEURONS], neuron_counts.item()
    indices = np.tile(np.arange(capacity), scale)
    indices = indices[np.argsort(indices >= used_count, stable=True)]
    for name, record in records.items():
        if isinstance(record, np.ndarray) and capacity in record.shape:
            records[name] = record.take(indices, axis=record.shape.index(capacity))
    for neuron, original in enumerate(indices[: scale * used_count]):
        weights = records[DnRecordName.NEURON_WEIGHTS.format(original)]
        records[DnRecordName.NEURON_WEIGHTS.format(neuron)] = weights
    settings[DnSettingKey.MAX_NEURONS] = scale * capacity
    records[DnRecordName.HIDDEN_NEURON_COUNTS] = scale * neuron_counts
    with ModelFile(path, "dn") as file:
        file.write(records)
    with closing(connect_database(path)) as connection:
        connection.execute("PRAGMA user_version = 1")
    return scale * used_count


def migrate_model(path: Path) -> None:
    """Open the model at `path`, and save it again."""
    with ModelFile(path, "dn") as file:
        file.write({DnRecordName.SETTINGS: open_network(file, {}).get_summary()["settings"]})


def measure_migration() -> Iterator[SpeedResult]:
    """Time the opening of a format 1 model and its first save, which converts the file."""
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "model")
            neuron_count = write_format_1_model(path, scale)
            seconds = measure_cpu_seconds(partial(migrate_model, path))
            assert get_model_format(path) == FORMAT
        yield Measurement(f"DN with {neuron_count:,} neurons: migrating from format 1", seconds)


def run_benchmarks() -> Iterator[SpeedResult]:
    """Yield every result."""
    return itertools.chain(measure_default_preset(), measure_paper_preset(), measure_migration())
