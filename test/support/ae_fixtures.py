"""The inputs of the AE models in test/fixtures/format-2/ae, and a description of their contents."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ae_ros.senses.samples import Numbers, Series, Text
from ae_ros.sheets.files import read_sample_file

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures/format-2/ae"
OBJECT_NAMES = ("banana", "grapes", "carrot")
_SAMPLE_DIRECTORY = FIXTURE_DIRECTORY.parents[1] / "format-1/ae"  # generated images and sounds
_FILE_SUFFIXES = {"camera": ".png", "voice": ".flac", "sonar": "-high.flac"}


def create_samples(name, take, channels):
    """Create one take of an object. Takes 0 and 1 have files, as has take 2 of the banana."""
    index, origin = (*OBJECT_NAMES, "cucumber").index(name), f"{name}-{take}"
    rng = np.random.RandomState(100 * index + take)  # Its stream is the same in every NumPy.
    angle = 0.7 * index + rng.normal(0, 0.005)
    time_s = np.arange(50)[:, None] / 25
    motion = index + np.sin(2 * np.pi * (index + 1) * time_s * [0.5, 1.0])
    generated = {
        "name": Text(name, origin),
        "taste": Numbers(
            rng.normal([0.2 * index, 1 - 0.3 * index], 0.002), ("sweet", "sour"), origin
        ),
        "pose": Numbers(
            np.r_[np.sin(angle) * np.array([0.48, 0.6, 0.64]), np.cos(angle)], (), origin
        ),
        "motion": Series(rng.normal(motion, 0.03), 25.0, ("x", "y"), origin),
    }
    return {
        channel: generated.get(channel)
        or read_sample_file(_SAMPLE_DIRECTORY / f"{origin}{_FILE_SUFFIXES[channel]}", origin)
        for channel in channels
    }


def describe_network(network):
    """Return what the public interface shows of a model's contents, as JSON values."""

    def describe_lesson(lesson):
        exemplars = {
            channel: [
                item.kind,
                item.taught_by,
                *item.names,
                hashlib.sha1(item.data).hexdigest()[:8],
            ]
            for channel, item in lesson.exemplars.items()
        }
        return {"id": lesson.id, "count": lesson.count, "exemplars": exemplars}

    undo = network.preview_undo()
    return {
        "summary": network.get_summary(),
        "channels": [asdict(info) for info in network.channels().values()],
        "concepts": [
            {
                "id": node.id,
                "names": node.names,
                "lessons": list(map(describe_lesson, network.get_lessons(node.id))),
            }
            for node in network.graph()
        ],
        "undo": list(map(describe_lesson, undo.lessons)),
    }
