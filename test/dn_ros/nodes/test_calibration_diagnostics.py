"""An implausible camera_info at a real dn_node."""

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Range

from support.base import MessageRepeater
from support.driver import DnNodeHarness
from support.driving import WIDTH, create_taught_model


def test_baseline_in_millimeters_is_reported_and_yields_no_range(ros, tmp_path):
    harness = DnNodeHarness(ros, create_taught_model(tmp_path / "model"))
    diagnostics = ros.collect_messages("/diagnostics", DiagnosticArray)
    ranges = ros.collect_messages("dn/range", Range)
    with harness.connect_camera(), harness.stream_frames():
        repeater = MessageRepeater(ros, "stereo/right/camera_info", CameraInfo)
        repeater.start_repeating(make_camera_info(baseline=120.0))
        diagnostics.wait_for_next(lambda message: "baseline of 120 m" in message.status[0].message)
        assert not ranges
        repeater.start_repeating(make_camera_info(baseline=0.12))
        ranges.wait_for_next()


def make_camera_info(baseline):
    return CameraInfo(width=WIDTH, height=96, p=[100.0, 0.0, 72.0, -100 * baseline, *[0.0] * 8])
