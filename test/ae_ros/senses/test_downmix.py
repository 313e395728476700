"""A stereo signal with an inverted or dead channel gives the mono signal."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from ae_ros.decoding.audio import AudioFormat, AudioReader
from ae_ros.senses.downmix import Downmixer
from ae_ros.senses.samples import Sound
from ae_ros.sheets.files import read_sample_file
from ontogeny_common.errors import InvalidInputError

RATE_HZ = 16_000
SIGNAL = 0.5 * np.sin(np.arange(RATE_HZ) * 0.2) * np.hanning(RATE_HZ)


def mix_array(stereo, _):
    return Sound(stereo, RATE_HZ).wave


def mix_file(stereo, directory):
    soundfile.write(directory / "stereo.wav", stereo, RATE_HZ)
    return read_sample_file(directory / "stereo.wav", "").wave


def mix_messages(stereo, _):
    reader = AudioReader()
    reader.set_format(AudioFormat("wave", "F32LE", 2, RATE_HZ))
    blocks = np.split(stereo.astype("<f4").reshape(-1).view(np.uint8), 50)
    chunks = [reader.read(SimpleNamespace(data=block), 0, 0)[0] for block in blocks]
    return np.concatenate([chunk.wave for chunk in chunks])


@pytest.mark.parametrize("mix", [mix_array, mix_file, mix_messages])
@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (1, 0), (0, 1), (1.2, -0.8)])
def test_downmix_restores_the_signal(mix, gains, tmp_path):
    noise = np.random.default_rng(0).normal(0, 1e-4, (RATE_HZ, 2))
    assert mix(SIGNAL[:, None] * gains + noise, tmp_path) == pytest.approx(SIGNAL, abs=1e-3)


def test_independent_channels_are_averaged():
    stereo = np.random.default_rng(0).normal(0, 0.1, (RATE_HZ, 2))
    assert Sound(stereo, RATE_HZ).wave == pytest.approx(stereo.mean(axis=1), abs=1e-6)


def test_one_block_does_not_change_the_polarity_of_a_stream():
    downmixer = Downmixer()
    downmixer.mix_block(SIGNAL[:, None] * (1, 1))
    block = SIGNAL[8_000:8_320]
    assert downmixer.mix_block(block[:, None] * (0.5, -0.1)) == pytest.approx(0.2 * block)


def test_channels_first_array_is_rejected_with_its_shape():
    with pytest.raises(InvalidInputError, match=r"\(frames, channels\).*\(2, 16000\)"):
        Sound(np.stack([SIGNAL, SIGNAL]), RATE_HZ)
