"""Raw images that are recorded as WebP or PNG."""

import math

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from ontogeny_common.bags import Bag, background_writer
from ontogeny_common.bags.background_writer import BackgroundBagWriter
from ontogeny_common.bags.lossless_images import COMPRESSED_IMAGE_TYPE
from ontogeny_common.bags.serialization import IMAGE_TYPE, serialize_fields
from ontogeny_common.images import decode_image, decode_image_bytes, encode_jpeg
from support.ros import wait_until

MAX_PIXEL_COUNT = 200 * 150
HEADER = {"stamp": {"sec": 7, "nanosec": 9}, "frame_id": "optical"}
COLOR = np.random.default_rng(0).integers(0, 256, (31, 47, 3), np.uint8)
JPEG = encode_jpeg(COLOR)
JPEG_MESSAGE = serialize_fields(COMPRESSED_IMAGE_TYPE, {"format": "jpeg", "data": JPEG})


@pytest.fixture(autouse=True)
def no_encoding_timeout(monkeypatch):
    monkeypatch.setattr(background_writer, "_ENCODING_TIMEOUT_S", math.inf)


def serialize_image(pixels, encoding, **overrides):
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": pixels[0].size}
    fields |= {"header": HEADER, "encoding": encoding, "data": pixels}
    return serialize_fields(IMAGE_TYPE, fields | overrides)


def record_messages(path, messages):
    writer = BackgroundBagWriter(path, MAX_PIXEL_COUNT)
    for index, (topic, type_name, data) in enumerate(messages):
        writer.submit(topic, type_name, index, data)
    writer.close()
    assert writer.error is None
    return path


def read_stored_messages(path):
    with AnyReader([path]) as reader:
        return [
            (connection.topic, reader.deserialize(data, connection.msgtype))
            for connection, _, data in reader.messages()
        ]


def read_restored_messages(path):
    with Bag(path) as bag:
        messages = [
            (topic.name, topic.type, data) for _, topic, data in bag.read_serialized(bag.topics)
        ]
        assert sum(topic.message_count for topic in bag.topics.values()) == len(messages)
        assert not bag.loss_messages
    return messages


@pytest.mark.parametrize(
    ("pixels", "encoding", "expected_bgr"),
    [
        (COLOR, "bgr8", COLOR),
        (COLOR, "rgb8", COLOR[..., ::-1]),
        (COLOR[..., 0], "mono8", COLOR[..., 0]),
        (COLOR[..., [0, 0, 0]], "bgr8", COLOR[..., [0, 0, 0]]),
        (cv2.resize(COLOR, (200, 150)), "bgr8", cv2.resize(COLOR, (200, 150))),
    ],
)
def test_image_is_restored_exactly_and_opencv_decodes_it(tmp_path, pixels, encoding, expected_bgr):
    messages = [("/image", IMAGE_TYPE, serialize_image(pixels, encoding))]
    path = record_messages(tmp_path / "bag", messages)
    assert read_restored_messages(path) == messages
    [(topic, stored)] = read_stored_messages(path)
    assert topic == "/image/compressed" and stored.format.startswith(f"{encoding};")
    assert np.array_equal(cv2.imdecode(stored.data, cv2.IMREAD_UNCHANGED), expected_bgr)


@pytest.mark.parametrize(
    "data",
    [
        serialize_image(COLOR, "bgr8", width=46),
        serialize_image(COLOR, "bgr8", height=30),
        serialize_image(COLOR, "bgr8", is_bigendian=1),
        serialize_image(COLOR[..., 0], "bayer_rggb8"),
        serialize_image(COLOR[..., :2], "16UC1"),
        serialize_image(np.zeros((151, 200, 3), np.uint8), "bgr8"),
        serialize_image(np.zeros((1, 16384, 3), np.uint8), "bgr8"),
        serialize_fields(IMAGE_TYPE, {"encoding": "bgr8"}),
    ],
    ids=["padded", "malformed", "big-endian", "Bayer", "depth", "large", "wide", "empty"],
)
def test_other_image_is_stored_unchanged(tmp_path, data):
    messages = [("/image", IMAGE_TYPE, data)]
    path = record_messages(tmp_path / "bag", messages)
    assert [topic for topic, _ in read_stored_messages(path)] == ["/image"]
    assert read_restored_messages(path) == messages


def test_backlog_stays_raw_and_an_unclosed_bag_reads_as_one_topic(tmp_path, monkeypatch):
    messages = [("/image", IMAGE_TYPE, serialize_image(COLOR + n, "bgr8")) for n in range(3)]
    writer = BackgroundBagWriter(tmp_path / "bag", MAX_PIXEL_COUNT)

    def count_synced_messages():
        (tmp_path / "killed.mcap").write_bytes(b"\x89MCAP0\r\n")
        if content := (tmp_path / "bag" / "bag.mcap").read_bytes():
            (tmp_path / "killed.mcap").write_bytes(content)
        with Bag(tmp_path / "killed.mcap") as bag:
            return sum(1 for _ in bag.read_messages(["/image"]))

    for index, timeout_s in enumerate([math.inf, -1.0, math.inf]):
        monkeypatch.setattr(background_writer, "_ENCODING_TIMEOUT_S", timeout_s)
        writer.submit("/image", IMAGE_TYPE, index, messages[index][2])
        wait_until(lambda index=index: count_synced_messages() == index + 1)
    writer.close()
    stored_topics = [topic for topic, _ in read_stored_messages(tmp_path / "bag")]
    assert stored_topics == ["/image/compressed", "/image", "/image/compressed"]
    assert read_restored_messages(tmp_path / "bag") == messages


def test_compressed_topic_of_the_camera_is_not_shared(tmp_path):
    messages = [
        ("/image/compressed", COMPRESSED_IMAGE_TYPE, JPEG_MESSAGE),
        ("/image", IMAGE_TYPE, serialize_image(COLOR, "bgr8")),
    ]
    assert read_restored_messages(record_messages(tmp_path / "bag", messages)) == messages


def test_jpeg_that_follows_a_converted_image_is_read_as_the_raw_topic(tmp_path):
    messages = [
        ("/image", IMAGE_TYPE, serialize_image(COLOR, "rgb8")),
        ("/image/compressed", COMPRESSED_IMAGE_TYPE, JPEG_MESSAGE),
    ]
    with Bag(record_messages(tmp_path / "bag", messages)) as bag:
        first, second = (decode_image(entry.message) for entry in bag.read_messages(["/image"]))
    assert np.array_equal(first, COLOR[..., ::-1])
    assert np.array_equal(second, decode_image_bytes(JPEG))


def test_real_color_images_take_a_third_of_their_raw_bytes(data, tmp_path):
    with Bag(data / "nav" / "track-teach") as bag:
        [camera] = [name for name, topic in bag.topics.items() if "Image" in topic.type]
        frames = [entry.message for entry in bag.read_messages([camera])][::100]
    messages = [("/image", IMAGE_TYPE, serialize_image(decode_image(m), "bgr8")) for m in frames]
    path = record_messages(tmp_path / "bag", messages)
    assert (path / "bag.mcap").stat().st_size < sum(len(raw) for _, _, raw in messages) / 3
