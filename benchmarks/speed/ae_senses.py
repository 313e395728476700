"""An image and a word to their recall, compared with the same encoders in PyTorch.

Both sides share the preprocessing and the search, and each is taught with its own encoders. They
run in child processes, so that PyTorch is never loaded beside MuJoCo, and memory is per side.
"""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import cycle

import cv2
import psutil

from ae_ros import AESettings, Network, Picture, Sound, Text
from ae_ros.senses.encoders.sense import EncoderSense
from ae_ros.sheets.files import read_sample_file
from benchmarks.harness import (
    Comparison,
    Measurement,
    SpeedResult,
    get_data_directory,
    measure_interleaved,
)

OBJECT_COUNT, LESSONS_PER_OBJECT = 20, 2
TARGET_RATIO = 3
_IMAGE_SIZE_PX = 640, 480


def read_samples(take: int) -> list[dict[str, Picture | Sound]]:
    """Read a shop photo and a 2 s recording of each object. `take` counts from 1."""
    directory = get_data_directory()
    images = sorted(directory.glob(f"shop/*/teach-{take:02}.jpg"))
    words = sorted(directory.glob(f"words/s07/*-{take:02}.flac"))
    return [
        {
            "camera": Picture(cv2.resize(cv2.imread(str(image)), _IMAGE_SIZE_PX)),
            "voice": read_sample_file(word, ""),
        }
        for image, word in zip(images, words, strict=True)
    ][:OBJECT_COUNT]


def create_network(uses_torch: bool) -> Network:
    """Create a default network, whose senses run in ONNX Runtime or in PyTorch."""
    network = Network(AESettings())
    if uses_torch:
        from benchmarks.speed._torch_encoders import load_encoder

        for sense in network._senses.selected.values():
            if isinstance(sense, EncoderSense):
                attributes = {"encoder": load_encoder(sense.encoder_spec)}
                sense.__class__ = type("TorchSense", (type(sense),), attributes)
    return network


def teach_network(network: Network, take_count: int, object_count: int) -> Network:
    """Teach named lessons to `network`, and return it."""
    for take in range(1, take_count + 1):
        for index, samples in enumerate(read_samples(take)[:object_count]):
            network.learn({**samples, "name": Text(str(index))})
    return network


def recall_name(network: Network, channel: str, sample: Picture | Sound) -> str | None:
    """Recall the name from a copy of `sample`, which has no cached features."""
    answer = network.recall({channel: replace(sample)}).recalled.get("name")
    return answer and answer.exemplar.value


def compare_recall() -> list[Comparison]:
    """Time both sides on the same cues, alternately."""
    networks = [
        teach_network(create_network(uses_torch), LESSONS_PER_OBJECT, OBJECT_COUNT)
        for uses_torch in (False, True)
    ]
    cues, results = read_samples(LESSONS_PER_OBJECT + 1), []
    for channel, title in (("camera", "A 640 x 480 image"), ("voice", "A word in a 2 s clip")):
        answers: list[dict[int, str | None]] = [{}, {}]

        def recall_next(
            side: int, indices: Iterator[int], channel=channel, answers=answers
        ) -> None:
            index = next(indices)
            answers[side][index] = recall_name(networks[side], channel, cues[index][channel])

        ontogeny_seconds, torch_seconds = measure_interleaved(
            *(partial(recall_next, side, cycle(range(len(cues)))) for side in (0, 1)),
            call_count=len(cues),
            round_count=2 if channel == "camera" else 7,
        )
        counts = [sum(name == str(index) for index, name in side.items()) for side in answers]
        results.append(
            Comparison(
                f"{title} to its recall",
                ontogeny_seconds,
                "PyTorch and Transformers",
                torch_seconds,
                TARGET_RATIO,
                f"{counts[0]} and {counts[1]} of {len(cues)} are right",
            )
        )
    return results


def measure_memory(uses_torch: bool) -> float:
    """Return the resident megabytes of this process after it has used both senses."""
    network = teach_network(create_network(uses_torch), 1, 3)
    for channel, sample in read_samples(2)[0].items():
        recall_name(network, channel, sample)
    return psutil.Process().memory_info().rss / 1e6


def _run_in_child[T](function: Callable[[], T]) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(function).result()


def run_benchmarks() -> Iterator[SpeedResult]:
    """Yield every result. The comparison comes first, as it converts any missing encoder."""
    yield from _run_in_child(compare_recall)
    megabytes, torch_megabytes = (
        _run_in_child(partial(measure_memory, uses_torch)) for uses_torch in (False, True)
    )
    yield Measurement(
        "Resident memory of a process that recalls images and words",
        megabytes,
        "MB",
        torch_megabytes / TARGET_RATIO,
        f"{torch_megabytes:,.0f} MB with PyTorch and Transformers",
    )
