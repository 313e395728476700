"""Detection of utterances in continuous audio."""

import numpy as np
import pytest
import soxr

from ae_ros.simulation import ultrasound
from support.scenes import MessageScript, SessionDriver, make_text_message
from support.spoken_words import NAMES, RATE_HZ, WORD_DURATION_S, WORDS, read_speech, recall_names


@pytest.mark.parametrize(
    ("rate", "gain", "chunk_s"), [(8_000, 1, 0.02), (16_000, 30, 0.5), (44_100, 0.003, 0.1)]
)
def test_utterances_are_detected_in_noise_at_any_rate_and_gain(data, rate, gain, chunk_s):
    speech = read_speech(data)
    noisy = speech + np.random.default_rng(0).normal(0, speech.std() / 15, speech.size)
    script = MessageScript()
    script.stream_audio(soxr.resample(gain * noisy, RATE_HZ, rate), rate=rate, chunk_s=chunk_s)
    for index, name in enumerate(NAMES):
        script.add_message((index + 0.5) * WORD_DURATION_S, "name", make_text_message(name))
    driver = SessionDriver().run_script(script)
    assert len(driver.get_recalls("voice")) == len(WORDS)
    assert recall_names(driver.network, data, rate) == NAMES


def test_hiss_hum_and_clicks_are_not_utterances():
    rng, script = np.random.default_rng(0), MessageScript()
    wave = rng.normal(0, 0.01, 20 * RATE_HZ) + 0.05 * np.sin(np.arange(20 * RATE_HZ) * 0.0196)
    wave[:: RATE_HZ + 777] = 1
    wave[10 * RATE_HZ :] *= 8
    script.stream_audio(wave)
    assert SessionDriver().run_script(script).get_recalls("voice") == []


def test_ultrasonic_utterances_are_detected_in_continuous_audio():
    rng, rate, script = np.random.default_rng(0), 384_000, MessageScript()
    words = [(1, 2), (2, 1), (35,), (2, 1), (35,), (1, 2)]
    wave = rng.normal(0, 0.003, 9 * rate)
    for index, tones in enumerate(words):
        word, start = (
            ultrasound.synthesize_tones(tones, rng, rate),
            round((0.3 + 1.4 * index) * rate),
        )
        wave[start : start + word.size] += word
        if index < 3:
            script.add_message(start / rate, "name", make_text_message(str(tones)))
    script.stream_audio(wave, rate=rate)
    recalls = [result.recall for result in SessionDriver().run_script(script).get_recalls("voice")]
    assert [r.recalled["name"].exemplar.value for r in recalls[3:]] == list(map(str, words[3:]))
