"""Whether this environment can run nodes and, if not, the cause."""

import platform
import sys
from importlib.util import find_spec

from ontogeny_common.errors import OntogenyError

# The range of the ROS 2 wheels. The environment markers in pyproject.toml state the same.
_WHEEL_PLATFORM = "Linux x86_64"
_NEWEST_WHEEL_MINOR_VERSION = 14


def explain_missing_ros() -> str:
    """Return why ROS 2 is unusable in this environment, with the remedy, or "" if it is usable."""
    has_rclpy = find_spec("rclpy") is not None
    # A directory named `ontogeny` on sys.path, such as a clone, is a namespace package.
    messages = find_spec("ontogeny")
    if has_rclpy and messages and messages.origin:
        return ""
    if has_rclpy:
        return (
            "rclpy is installed, but Ontogeny's messages are not built for it. "
            "Build the package with colcon, and source the workspace's install/setup.bash."
        )
    if (host := f"{platform.system()} {platform.machine()}") != _WHEEL_PLATFORM:
        return (
            f"rclpy has wheels only for {_WHEEL_PLATFORM}, and this is {host}. "
            "Install and source ROS 2, then build the package with colcon."
        )
    if sys.version_info.minor > _NEWEST_WHEEL_MINOR_VERSION:
        return (
            f"rclpy has no build for Python 3.{sys.version_info.minor}. Install the package on "
            f"Python 3.{_NEWEST_WHEEL_MINOR_VERSION}, as `make install` does."
        )
    return (
        f"rclpy is not installed for {sys.executable}. "
        "Source your ROS 2 workspace, or run `make install`."
    )


def require_ros() -> None:
    """Raise OntogenyError with the cause if ROS 2 is unusable in this environment."""
    if cause := explain_missing_ros():
        raise OntogenyError(f"This command needs ROS 2: {cause}")
