"""Four recorded words with text names, for the tests of audio input."""

import numpy as np
import soxr

from ae_ros.senses.samples import Sound
from support.scenes import read_file

RATE_HZ = 16_000
WORDS = (2, 7, 13, 16)
WORD_DURATION_S = 2.048
NAMES = [f"word {word}" for word in WORDS]


def read_speech(data_directory):
    """Read the first recording of each word, concatenated."""
    return np.concatenate([_read_recording(data_directory, word, 1) for word in WORDS])


def recall_names(network, data_directory, rate=RATE_HZ):
    """Return the name that a second recording of each word recalls, resampled to `rate`."""
    waves = [
        soxr.resample(_read_recording(data_directory, word, 2), RATE_HZ, rate) for word in WORDS
    ]
    recalls = [network.recall({"voice": Sound(wave, rate)}) for wave in waves]
    return [recall.known and recall.recalled["name"].exemplar.value for recall in recalls]


def _read_recording(data_directory, word, recording_index):
    return read_file(data_directory / f"words/s07/w{word:02}-{recording_index:02}.flac")
