from dn_ros.pipeline.speed_limiter import SpeedLimiter
from dn_ros.teaching.settings import SpeedLimiterSettings


def compute_scales(confidences):
    """Return the scale of each frame at 15 Hz, and `needs_help` of the last."""
    limiter = SpeedLimiter(SpeedLimiterSettings())
    limits = [limiter.compute_scale(i / 15, value) for i, value in enumerate(confidences)]
    return [limit.scale for limit in limits], limits[-1].needs_help


def test_low_confidence_slows_then_stops_and_requests_help_within_one_second():
    scales, needs_help = compute_scales([0.9] * 5 + [0.2] * 12)
    assert scales[:5] == [1] * 5
    assert any(0 < scale < 1 for scale in scales)
    assert scales == sorted(scales, reverse=True)
    assert (scales[-1], needs_help) == (0, True)


def test_single_outlier_frame_does_not_reduce_speed():
    assert min(compute_scales([0.9] * 5 + [0.0] + [0.9] * 5)[0]) == 1


def test_hysteresis_holds_stop_until_confidence_recovers():
    scales, needs_help = compute_scales([0.1] * 5 + [0.2, 0.32] * 15 + [0.9] * 8)
    assert not any(scales[:35])
    assert (scales[-1], needs_help) == (1, False)
