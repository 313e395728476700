"""A real sound input for PortAudio: the monitor of a private PulseAudio server's null sink."""

import os
import shutil
import subprocess
from ctypes.util import find_library
from pathlib import Path

import pytest
import soundfile

from support.ros import wait_until


def require_portaudio():
    """Skip the test unless PortAudio is installed."""
    if not find_library("portaudio"):
        pytest.skip("Install libportaudio2.")


def require_pulseaudio():
    """Skip the test unless the sound server, its clients and its ALSA plug-in are installed."""
    has_plugin = any(
        any(Path("/usr").glob(f"{directory}/alsa-lib/libasound_module_pcm_pulse.so"))
        for directory in ("lib*", "lib/*-linux-gnu")
    )
    if not (has_plugin and all(map(shutil.which, ("pulseaudio", "pactl", "paplay")))):
        pytest.skip("Install pulseaudio, pulseaudio-utils and libasound2-plugins.")


class SoundCard:
    """A stereo input that can be disconnected. A node started with `env` uses it."""

    def __init__(self, directory, rate):
        require_portaudio()
        require_pulseaudio()
        self.directory, self.rate = directory, rate
        self.env = os.environ | {
            "HOME": str(directory),
            "XDG_RUNTIME_DIR": str(directory),
            "XDG_CONFIG_HOME": str(directory),
            "PULSE_SERVER": f"unix:{directory}/sock",
        }
        (directory / ".asoundrc").write_text("pcm.!default { type pulse }\n")
        self._server = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.disconnect()

    def connect(self):
        modules = (
            f"module-null-sink sink_name=mic rate={self.rate} channels=2 norewinds=1",
            f"module-native-protocol-unix socket={self.directory}/sock auth-anonymous=1",
        )
        options = "-n --daemonize=no --exit-idle-time=-1 --disable-shm=yes --use-pid-file=no"
        self._server = subprocess.Popen(
            ["pulseaudio", *options.split(), *(f"--load={module}" for module in modules)],
            env=self.env,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: self._run_command("pactl", "set-default-source", "mic.monitor") == 0)

    def disconnect(self):
        if self._server:
            self._server.kill()
            self._server.wait()
            (self.directory / "sock").unlink()
        self._server = None

    def play_samples(self, samples, rate):
        """Play `samples` into the input, and block until they end."""
        soundfile.write(self.directory / "sound.wav", samples, rate)
        assert (
            self._run_command(
                "paplay", "--latency-msec=200", "-d", "mic", self.directory / "sound.wav"
            )
            == 0
        )

    def _run_command(self, *command):
        return subprocess.run(command, env=self.env, capture_output=True, check=False).returncode
