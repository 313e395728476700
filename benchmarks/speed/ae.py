"""AE speed, compared with artlib's FusionART and dtaidistance, and with the light senses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ae_ros.network.metrics.base import BandedDtwMetric
from ae_ros.network.network import Network
from ae_ros.senses.samples import Numbers, Picture, Sound, Text
from ae_ros.sheets.files import read_sample_file
from ae_ros.simulation import camera, ultrasound
from benchmarks._ae_lessons import LessonSet
from benchmarks.ae_accuracy import LIGHT_SETTINGS
from benchmarks.harness import (
    Comparison,
    Measurement,
    SpeedResult,
    get_data_directory,
    measure_cpu_seconds,
    measure_interleaved,
)

SAMPLES_PER_OBJECT = 8
TEMPLATE_COUNT = 2000


@dataclass
class VectorDataset:
    """Noisy feature vectors: one array of rows per channel, and each row's object ID."""

    channels: list[np.ndarray]
    object_ids: np.ndarray

    @classmethod
    def generate_noisy(
        cls, object_count: int, samples_per_object: int, widths: tuple[int, ...], seed: int
    ) -> VectorDataset:
        """Generate samples. `seed` sets the noise and the order, and the prototypes are fixed."""
        rng, prototype_rng = np.random.default_rng([1, seed]), np.random.default_rng(0)
        object_ids = rng.permutation(np.repeat(np.arange(object_count), samples_per_object))
        prototypes = [
            prototype_rng.uniform(0.1, 0.9, (object_count, width))[object_ids] for width in widths
        ]
        return cls([rng.normal(rows, 0.02).clip(0, 1) for rows in prototypes], object_ids)

    def create_lessons(self, channels: slice = slice(None)) -> list[dict[str, Numbers]]:
        """Create new sample objects, so that no cached features of an earlier round are reused."""
        selected = list(enumerate(self.channels))[channels]
        return [
            {
                f"c{channel}": Numbers(rows[index], taught_by=str(index))
                for channel, rows in selected
            }
            for index in range(len(self.object_ids))
        ]


def teach_network(lessons: list) -> Network:
    """Teach `lessons` to a new network with the light senses, and return it."""
    network = Network(LIGHT_SETTINGS)
    for lesson in lessons:
        network.learn(lesson)
    return network


def compare_with_fusion_art(object_count: int, round_count: int) -> Iterator[SpeedResult]:
    """Time learning pairs of 64- and 16-element vectors, and recalling the second by the first."""
    from artlib import FusionART, FuzzyART

    widths = (64, 16)
    teaching_set = VectorDataset.generate_noisy(object_count, SAMPLES_PER_OBJECT, widths, 0)
    query_set = VectorDataset.generate_noisy(object_count, 4, widths, 1)
    query_set = VectorDataset(
        [rows[:200] for rows in query_set.channels], query_set.object_ids[:200]
    )
    complement_coded = np.hstack([np.hstack([rows, 1 - rows]) for rows in teaching_set.channels])
    cues = np.hstack([np.hstack([rows, 1 - rows]) for rows in query_set.channels])
    # Like FusionART's coded rows, the samples are created outside the timed section.
    lessons = [teaching_set.create_lessons() for _ in range(round_count + 1)]
    queries = [query_set.create_lessons(slice(1)) for _ in range(round_count + 2)]
    state = {}

    def learn_ontogeny() -> None:
        state["network"] = teach_network(lessons.pop())

    def learn_baseline() -> None:
        # This vigilance gives one category per object, which is its fastest and best case.
        modules = [FuzzyART(0.85, alpha=1e-3, beta=1.0) for _ in widths]
        state["art"] = FusionART(modules, [0.5, 0.5], [2 * width for width in widths])
        state["art"].partial_fit(complement_coded)

    def recall_ontogeny() -> None:
        state["ontogeny"] = [state["network"].recall(cue) for cue in queries.pop()]

    def recall_baseline() -> None:
        state["baseline"] = state["art"].predict(cues, skip_channels=[1])

    learn_seconds = measure_interleaved(learn_ontogeny, learn_baseline, round_count=round_count)
    recall_seconds = measure_interleaved(recall_ontogeny, recall_baseline, round_count=round_count)
    rows = [
        int(result.recalled["c1"].exemplar.taught_by) if result.recalled else None
        for result in state["ontogeny"]
    ]
    ontogeny_accuracy = np.mean(
        [-1 if index is None else teaching_set.object_ids[index] for index in rows]
        == query_set.object_ids
    )
    object_id_by_category = dict(zip(state["art"].labels_, teaching_set.object_ids, strict=True))
    baseline_accuracy = np.mean(
        [object_id_by_category[category] for category in state["baseline"]] == query_set.object_ids
    )
    for operation, times, count, note in (
        (
            "learn a lesson",
            learn_seconds,
            len(teaching_set.object_ids),
            f"{len(object_id_by_category)} FusionART categories",
        ),
        (
            "recall",
            recall_seconds,
            len(query_set.object_ids),
            f"correct: {ontogeny_accuracy:.1%} and {baseline_accuracy:.1%}",
        ),
    ):
        title = f"AE on feature vectors, {object_count:,} objects: {operation}"
        yield Comparison(title, times[0] / count, "artlib FusionART", times[1] / count, 2, note)


def compare_with_dtaidistance() -> Iterator[SpeedResult]:
    """Time DTW search on identical features. The templates are real words at three speeds."""
    from dtaidistance import dtw_ndim

    files = sorted((get_data_directory() / "words").glob("*/*.flac"))
    query_sounds = [read_sample_file(path, "") for path in files if path.stem.endswith("-08")]
    words = [read_sample_file(path, "") for path in files if not path.stem.endswith("-08")]
    sounds = [Sound(word.wave, rate) for rate in (16_000, 14_500, 17_500) for word in words]
    sounds = sounds[:TEMPLATE_COUNT]
    network = teach_network(
        [
            {"voice": sound, "name": Text(str(index), str(index))}
            for index, sound in enumerate(sounds)
        ]
    )

    def extract_word_features(sound: Sound) -> np.ndarray:
        return network.extract_features("voice", sound)["word"][0].astype(np.float64)

    templates = [*map(extract_word_features, sounds)]
    queries = [*map(extract_word_features, query_sounds)]
    window, template_indices = BandedDtwMetric(templates[0]).band + 1, {}
    series = np.array(queries + templates)
    block = (0, len(queries)), (len(queries), len(series))

    def recall_ontogeny() -> None:
        results = [network.recall({"voice": word}) for word in query_sounds]
        template_indices["ontogeny"] = [
            int(result.recalled["name"].exemplar.value) if result.known else -1
            for result in results
        ]

    def recall_baseline() -> None:
        results = dtw_ndim.distance_matrix_fast(
            series, window=window, block=block, compact=True, parallel=False
        )
        template_indices["baseline"] = np.reshape(results, (len(queries), -1)).argmin(axis=1)

    ontogeny_seconds, baseline_seconds = measure_interleaved(
        recall_ontogeny, recall_baseline, round_count=3
    )
    agreement_count = int(np.sum(template_indices["ontogeny"] == template_indices["baseline"]))
    known_count = sum(index >= 0 for index in template_indices["ontogeny"])
    yield Comparison(
        f"AE spoken-word recall among {network.channels()['voice'].features:,} templates",
        ontogeny_seconds / len(query_sounds),
        "dtaidistance C DTW",
        baseline_seconds / len(query_sounds),
        5,
        f"Each template has its own name, so {len(query_sounds) - known_count} words are ambiguous "
        f"and unknown. The same answer for {agreement_count} of the other {known_count}",
    )


def measure_senses() -> Iterator[SpeedResult]:
    """Time recall from raw samples, in a network taught 20 real objects in four light senses."""
    rng = np.random.default_rng(0)
    lessons = LessonSet.read(get_data_directory() / "lessons/fruits-1")[0].add_ultrasound_stage(rng)
    network = lessons.teach_network(Network(LIGHT_SETTINGS))
    word = lessons.stages[0][0].samples["voice"]
    wave = ultrasound.synthesize_tones((34, 35, 2), rng)
    image = camera.render_object("apple", rng)
    image_by_size = {size: cv2.resize(image, size) for size in ((640, 480), (1920, 1080))}
    for description, create_cue, limit in (
        ("a 2 s recording of a word", lambda: {"voice": Sound(word.wave, word.rate)}, None),
        ("a 640 x 480 image", lambda: {"camera": Picture(image_by_size[640, 480])}, None),
        ("a 1080p image", lambda: {"camera": Picture(image_by_size[1920, 1080])}, None),
        (
            "a 10 MHz ultrasonic word of three tones",
            lambda: {"ultrasound": Sound(wave, ultrasound.PAPER_SAMPLE_RATE_HZ)},
            wave.size / ultrasound.PAPER_SAMPLE_RATE_HZ,
        ),
    ):
        (seconds,) = measure_interleaved(
            lambda create_cue=create_cue: network.recall(create_cue()), call_count=5
        )
        yield Measurement(
            f"AE recall with the light senses, from {description}",
            seconds,
            limit=limit,
            note="real time" * bool(limit),
        )


def measure_channel_scaling() -> Iterator[SpeedResult]:
    """Time a typical number of channels, and ten times that."""
    for object_count, channel_count in ((100, 4), (100, 40)):
        description = f"{object_count:,} objects in {channel_count} channels"
        widths = (16,) * channel_count
        lessons = VectorDataset.generate_noisy(
            object_count, SAMPLES_PER_OBJECT, widths, 0
        ).create_lessons()
        network = Network()
        seconds = measure_cpu_seconds(partial(list, map(network.learn, lessons)))
        yield Measurement(f"AE learn a lesson, {description}", seconds / len(lessons))
        cues = VectorDataset.generate_noisy(object_count, 1, widths, 1).create_lessons(slice(1))
        seconds = measure_cpu_seconds(partial(list, map(network.recall, cues)))
        yield Measurement(f"AE recall every channel, {description}", seconds / len(cues))


def run_benchmarks() -> Iterator[SpeedResult]:
    """Yield every result."""
    yield from compare_with_fusion_art(20, round_count=7)
    yield from compare_with_fusion_art(200, round_count=1)
    yield from compare_with_dtaidistance()
    yield from measure_senses()
    yield from measure_channel_scaling()
