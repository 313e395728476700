"""The baseline of `dn teach`: read a stereo bag with rosbags, resize each pair, and run SGBM."""

import sys
from pathlib import Path

import cv2
from rosbags.highlevel import AnyReader


def main() -> None:
    """Match every pair of the bag `sys.argv[1]` in SGBM's fastest mode, at DN's feature size."""
    cv2.setNumThreads(1)
    matcher = cv2.StereoSGBM.create(0, 32, 5, 200, 800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)
    pair, pair_count = [], 0
    with AnyReader([Path(sys.argv[1])]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            if connection.msgtype == "sensor_msgs/msg/Image":
                pixels = message.data.reshape(message.height, message.width, 3)
                pair.append(cv2.cvtColor(cv2.resize(pixels, (144, 96)), cv2.COLOR_BGR2GRAY))
            if len(pair) == 2:
                matcher.compute(*pair)
                pair, pair_count = [], pair_count + 1
    print(f"{pair_count} frames")


if __name__ == "__main__":
    main()
