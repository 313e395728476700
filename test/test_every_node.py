"""Every installed node starts, reports on /diagnostics, and exits cleanly on Ctrl-C."""

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray

from ontogeny_common.runtime.processes import stop_processes
from ontogeny_tools.launch.executables import load_node_specs
from support.ros import wait_until
from support.sound_card import require_portaudio


def create_required_parameters(executable, directory):
    if executable == "record_node":
        return {"folder": str(directory / "bag")}
    if executable == "stereo_camera_node":
        path = str(directory / "video.avi")
        video = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 20, (128, 48))
        video.write(np.zeros((48, 128, 3), np.uint8))
        video.release()
        return {"left": path, "side_by_side": True, "loop": True}
    return {}


@pytest.mark.parametrize("executable", load_node_specs())
def test_node_starts_and_stops(ros, tmp_path, executable):
    if executable == "microphone_node":
        require_portaudio()
    diagnostics = ros.collect_messages("/diagnostics", DiagnosticArray)
    process = ros.start(executable, create_required_parameters(executable, tmp_path))

    def has_reported():
        assert process.poll() is None, process.log.read_text()
        names = {status.name for message in list(diagnostics) for status in message.status}
        return f"{ros.namespace}/{executable}" in names

    wait_until(has_reported, 120, f"diagnostics of {executable}")
    stop_processes([process])
    assert process.returncode == 0
