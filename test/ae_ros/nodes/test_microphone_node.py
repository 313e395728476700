"""`microphone_node` and `ultrasonic_node` on a real PortAudio device."""

import os
import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from ontogeny.msg import Audio
from ontogeny.srv import AddChannel

from ontogeny_common.runtime.processes import stop_processes
from support.learner import AeNodeHarness
from support.ros import RosHarness, wait_until
from support.scenes import make_sound_message, make_text_message, read_file
from support.sound_card import SoundCard


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A running microphone on a 48 kHz stereo card, which was plugged in after it started."""
    directory = tmp_path_factory.mktemp("mic")
    with SoundCard(directory, 48_000) as card, RosHarness(directory) as ros:
        ros.card = card
        ros.microphone = ros.start("microphone_node", env=card.env)
        ros.voice = ros.collect_messages("sensors/voice", Audio)
        ros.diagnostics = ros.collect_messages("/diagnostics", DiagnosticArray)
        ros.initial_status = wait_for_status(
            ros, lambda status: status.level == DiagnosticStatus.ERROR
        )
        card.connect()
        ros.voice.wait_for_next()
        yield ros


def wait_for_status(ros, condition):
    """Wait for the microphone's next diagnostic status that meets `condition`."""
    name = f"{ros.namespace}/microphone_node"
    message = ros.diagnostics.wait_for_next(
        lambda message: message.status[0].name == name and condition(message.status[0])
    )
    return message.status[0]


def measure_tone(card, chunks, frequency_hz):
    """Play a tone on the right channel only, and return the published frequency and amplitude."""
    start = len(chunks)
    tone = 0.5 * np.sin(2 * np.pi * frequency_hz * np.arange(card.rate // 2) / card.rate)
    card.play_samples(np.c_[0 * tone, tone], card.rate)
    wait_until(lambda: any(max(chunk.samples) > 0.1 for chunk in chunks[start:]))
    chunks.wait_for_next(lambda chunk: max(chunk.samples) < 0.01)
    samples = np.concatenate([chunk.samples for chunk in chunks[start:]])
    pitch = np.abs(np.fft.rfft(samples)).argmax() * chunks[-1].sample_rate / len(samples)
    return pitch, np.quantile(samples[samples > 0.05], 0.97)


def test_a_missing_device_is_reported_and_waited_for(rig):
    assert "Plug it in" in rig.initial_status.message


def test_a_stereo_card_at_another_rate_is_mixed_and_resampled(rig):
    assert measure_tone(rig.card, rig.voice, 1010) == pytest.approx((1010, 0.5), rel=0.03)
    assert rig.voice[-1].sample_rate == 16_000


def test_words_at_the_microphone_become_recalls(rig, data):
    words = [read_file(data / f"words/s07/w{word}.flac") for word in ("02-01", "07-01", "02-02")]
    ae = AeNodeHarness(rig)
    lessons = [
        ae.teach_lesson(clip=make_sound_message(wave), name=make_text_message(str(index)))
        for index, wave in enumerate(words[:2])
    ]
    assert ae.ros.call_service(
        "ae/add_channel", AddChannel, topic="sensors/voice", name="clip"
    ).success
    ae.remove_publisher("clip")
    wait_until(lambda: ae.get_channel("clip").topic.endswith("voice"))
    count = len(ae.recalls)
    rig.card.play_samples(
        words[2] + np.random.default_rng(0).normal(0, 1e-3, words[2].size), 16_000
    )
    wait_until(
        lambda: [
            recall for recall in ae.recalls[count:] if recall.concept_id == lessons[0].concept_id
        ]
    )
    stop_processes([ae.process])


def test_an_overflow_is_reported_and_stale_sound_is_dropped(rig):
    rig.microphone.send_signal(signal.SIGSTOP)
    time.sleep(3)
    rig.microphone.send_signal(signal.SIGCONT)
    wait_for_status(rig, lambda status: "overflow" in status.message)
    assert max(len(chunk.samples) for chunk in rig.voice) < 1.2 * 16_000
    assert measure_tone(rig.card, rig.voice, 710)[0] == pytest.approx(710, rel=0.03)


def test_disconnection_is_reported_and_reconnection_recovers(rig):
    rig.card.disconnect()
    assert (
        "Plug it in"
        in wait_for_status(rig, lambda status: status.level == DiagnosticStatus.ERROR).message
    )
    rig.card.connect()
    rig.voice.wait_for_next()
    assert measure_tone(rig.card, rig.voice, 1510)[0] == pytest.approx(1510, rel=0.03)
    wait_for_status(rig, lambda status: status.level != DiagnosticStatus.ERROR)


def test_missing_portaudio_error_names_the_package(ros, tmp_path):
    (tmp_path / "libportaudio.so.2").write_bytes(b"")
    libraries = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    node = ros.start("microphone_node", env=os.environ | {"LD_LIBRARY_PATH": libraries})
    assert node.wait(60) == 1
    assert "apt install libportaudio2" in node.log.read_text()


def test_ultrasound_is_received_from_a_high_rate_card(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ultrasound")
    with SoundCard(directory, 384_000) as card, RosHarness(directory) as ros:
        card.connect()
        ros.start("ultrasonic_node", {"device": "default"}, env=card.env)
        stream = ros.collect_messages("sensors/ultrasound", Audio)
        stream.wait_for_next()
        assert measure_tone(card, stream, 122_000) == pytest.approx((122_000, 0.5), rel=0.03)
