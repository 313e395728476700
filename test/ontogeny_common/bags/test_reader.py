import os
import shutil
import sqlite3

import mcap.reader
import mcap.writer
import numpy as np
import pytest
import zstandard
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from ontogeny_common.bags import Bag, BagWriter
from ontogeny_common.errors import OntogenyError
from ontogeny_common.images import decode_image

TYPESTORE = get_typestore(Stores.ROS2_HUMBLE)
STRING_TYPE = "std_msgs/msg/String"
TEXTS = [np.random.default_rng(seed).bytes(300).hex() for seed in range(600)]


def serialize_text(text):
    return bytes(TYPESTORE.serialize_cdr(TYPESTORE.types[STRING_TYPE](text), STRING_TYPE))


def read_texts(path):
    with Bag(path) as bag:
        return [entry.message.data for entry in bag.read_messages(bag.topics)], bag.loss_messages


def write_rosbag2(path, plugin, compression=None):
    writer = Writer(path, version=8, storage_plugin=plugin)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/text", STRING_TYPE, typestore=TYPESTORE)
        for timestamp_ns, text in enumerate(TEXTS):
            writer.write(connection, timestamp_ns, serialize_text(text))
    return path


def write_mcap_file(path, timestamps_ns=range(600), **options):
    with path.open("wb") as file:
        writer = mcap.writer.Writer(file, chunk_size=20_000, **options)
        writer.start("ros2")
        schema = writer.register_schema(STRING_TYPE, "ros2msg", b"string data")
        channel = writer.register_channel("/text", "cdr", schema)
        for timestamp_ns in timestamps_ns:
            writer.add_message(
                channel, timestamp_ns, serialize_text(TEXTS[timestamp_ns]), timestamp_ns
            )
        writer.finish()
    return path


@pytest.mark.parametrize(
    "name",
    [
        "nav/nav-3",
        "bags/rosbag2/mcap/wbag",
        "bags/rosbag2/sqlite3/wbag",
        "bags/selfdriving/full_bag_nav",
    ],
)
def test_messages_equal_those_of_rosbags(data, name):
    with AnyReader([data / name], default_typestore=TYPESTORE) as reader:
        expected = [
            (timestamp_ns, connection.topic, bytes(raw))
            for connection, timestamp_ns, raw in reader.messages()
        ]
    with Bag(data / name) as bag:
        actual = [
            (timestamp_ns, topic.name, raw)
            for timestamp_ns, topic, raw in bag.read_serialized(bag.topics)
        ]
        assert sum(1 for _ in bag.read_messages(bag.topics)) == len(expected)
        assert sum(topic.message_count for topic in bag.topics.values()) == len(expected)
        assert not bag.loss_messages
    assert sorted(actual) == sorted(expected)
    assert [entry[0] for entry in actual] == sorted(entry[0] for entry in actual)


@pytest.mark.parametrize("name", ["tiny.bag", "tiny.mcap"])
def test_ros1_images_are_decoded(data, name):
    with AnyReader([data / "bags/roboto/tiny.bag"]) as reader:
        expected = [
            reader.deserialize(raw, connection.msgtype) for connection, _, raw in reader.messages()
        ]
    with Bag(data / "bags/roboto" / name) as bag:
        actual = [decode_image(entry.message).tobytes() for entry in bag.read_messages(bag.topics)]
    assert sorted(actual) == sorted(image.data.tobytes() for image in expected)


@pytest.mark.parametrize("plugin", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_metadata_is_not_needed(tmp_path, plugin, compression):
    bag = write_rosbag2(tmp_path / "bag", plugin, compression)
    assert read_texts(bag / "metadata.yaml") == (TEXTS, [])
    (bag / "metadata.yaml").unlink()
    assert read_texts(bag) == (TEXTS, [])


def test_split_files_are_read_in_recording_order(tmp_path):
    for index in range(12):
        write_mcap_file(tmp_path / f"bag_{index}.mcap", range(50 * index, 50 * index + 50))
    assert read_texts(tmp_path) == (TEXTS, [])


def test_missing_storage_file_is_reported(data, tmp_path):
    for file in (data / "bags/rosbag2/mcap/wbag").iterdir():
        if file.name != "wbag_2.mcap":
            shutil.copyfile(file, tmp_path / file.name)
    texts, loss_messages = read_texts(tmp_path)
    assert texts and loss_messages == ["wbag_2.mcap is missing from the bag."]


def test_messages_are_sorted_by_timestamp(tmp_path):
    file = write_mcap_file(tmp_path / "a.mcap", [*range(0, 600, 2), *range(1, 600, 2)])
    assert read_texts(file) == (TEXTS, [])


@pytest.mark.parametrize("use_chunking", [True, False])
@pytest.mark.parametrize("kept_fraction", [0.01, 0.37, 0.9])
def test_truncated_mcap_yields_its_complete_messages(tmp_path, use_chunking, kept_fraction):
    no_compression = mcap.writer.CompressionType.NONE
    file = write_mcap_file(
        tmp_path / "a.mcap", use_chunking=use_chunking, compression=no_compression
    )
    os.truncate(file, int(file.stat().st_size * kept_fraction))
    remaining_bytes = file.read_bytes()
    texts, loss_messages = read_texts(file)
    assert texts == [text for text in TEXTS if serialize_text(text) in remaining_bytes] != []
    assert "truncated" in loss_messages[0]


@pytest.mark.parametrize("compression", ["ZSTD", "LZ4", "NONE"])
def test_corrupt_chunk_loses_only_its_own_messages(tmp_path, compression):
    file = write_mcap_file(
        tmp_path / "a.mcap", compression=mcap.writer.CompressionType[compression]
    )
    with file.open("r+b") as stream:
        chunk = mcap.reader.make_reader(stream).get_summary().chunk_indexes[5]
        stream.seek(chunk.chunk_start_offset + 500)
        stream.write(bytes(50))
    texts, loss_messages = read_texts(file)
    assert texts == TEXTS[: chunk.message_start_time] + TEXTS[chunk.message_end_time + 1 :]
    assert "damaged block" in loss_messages[0]


@pytest.mark.parametrize("field", ["opcode", "index channel"])
def test_damaged_chunk_framing_loses_nothing_unreported(tmp_path, field):
    with BagWriter(tmp_path / "bag") as writer:
        for index, text in enumerate(TEXTS[:4]):
            writer.write(("/text", "/other")[index % 2], STRING_TYPE, index, {"data": text})
            writer.flush()
    with (tmp_path / "bag" / "bag.mcap").open("r+b") as stream:
        chunk = mcap.reader.make_reader(stream).get_summary().chunk_indexes[2]
        index_channel_offset = chunk.message_index_offsets[1] + 9
        stream.seek(chunk.chunk_start_offset if field == "opcode" else index_channel_offset)
        stream.write(b"\x86" if field == "opcode" else b"\x02")
    with Bag(tmp_path / "bag") as bag:
        texts = [entry.message.data for entry in bag.read_messages(["/text"])]
        assert texts == (TEXTS[:1] if field == "opcode" else TEXTS[:4:2])
        assert bool(bag.loss_messages) == (field == "opcode")


def test_flipped_bit_in_an_incompressible_chunk_is_detected(tmp_path):
    noise = np.random.default_rng(0).bytes(200_000)
    with BagWriter(tmp_path / "bag", compress=True) as writer:
        writer.write("/text", STRING_TYPE, 1.0, {"data": "intact"})
        writer.write("/image", "sensor_msgs/msg/Image", 2.0, {"data": noise})
    content = bytearray((tmp_path / "bag" / "bag.mcap").read_bytes())
    content[content.index(noise[150_000:150_016])] ^= 1
    (tmp_path / "bag" / "bag.mcap").write_bytes(content)
    with Bag(tmp_path / "bag") as bag:
        assert [entry.message.data for entry in bag.read_messages(["/text"])] == ["intact"]
        assert not bag.loss_messages  # the image's chunk was not read
        assert not list(bag.read_messages(["/image"]))
        assert "damaged block" in bag.loss_messages[0]


def test_truncated_zstd_file_yields_a_prefix_of_its_messages(tmp_path):
    uncompressed_path = write_mcap_file(
        tmp_path / "a.mcap", compression=mcap.writer.CompressionType.NONE
    )
    compressed = zstandard.compress(uncompressed_path.read_bytes())
    (tmp_path / "b.mcap.zstd").write_bytes(compressed[: len(compressed) * 9 // 10])
    texts, loss_messages = read_texts(tmp_path / "b.mcap.zstd")
    assert len(texts) > 300 and texts == TEXTS[: len(texts)] and loss_messages


def test_truncated_database_yields_its_complete_messages(tmp_path):
    (file,) = write_rosbag2(tmp_path / "bag", StoragePlugin.SQLITE3).glob("*.db3")
    os.truncate(file, file.stat().st_size // 2 // 4096 * 4096)
    remaining_bytes = file.read_bytes()
    texts, loss_messages = read_texts(file.parent)
    assert texts == [text for text in TEXTS if serialize_text(text) in remaining_bytes] != []
    assert "truncated" in loss_messages[0]


def test_write_ahead_log_is_read_without_modifying_the_bag(tmp_path):
    (file,) = write_rosbag2(tmp_path / "bag", StoragePlugin.SQLITE3).glob("*.db3")
    recorder = sqlite3.connect(file, isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute("INSERT INTO messages VALUES (NULL, 1, 600, ?)", (serialize_text("last"),))
    killed_path = shutil.copytree(file.parent, tmp_path / "killed")
    recorder.close()
    before = {path: path.read_bytes() for path in killed_path.iterdir()}
    assert read_texts(killed_path) == ([*TEXTS, "last"], [])
    assert {path: path.read_bytes() for path in killed_path.iterdir()} == before


def test_topic_with_two_types_round_trips(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.write("/cmd_vel", "geometry_msgs/msg/Twist", 1.0, {"linear": {"x": 0.5}})
        writer.write(
            "/cmd_vel", "geometry_msgs/msg/TwistStamped", 2.0, {"twist": {"angular": {"z": 1}}}
        )
        writer.write_serialized("/cmd_vel", "geometry_msgs/msg/Twist", 2.5, b"\0\1\0\0cut")
        writer.write("/audio", "ontogeny/msg/Audio", 3.0, {"sample_rate": 8000})
    with Bag(tmp_path / "bag") as bag:
        unstamped, stamped, audio = (entry.message for entry in bag.read_messages(bag.topics))
        assert bag.loss_messages == ["1 messages on /cmd_vel cannot be decoded."]
    assert (unstamped.linear.x, stamped.twist.angular.z, audio.sample_rate) == (0.5, 1, 8000)


@pytest.mark.parametrize("name", ["notes.txt", "a.mcap", "a.db3", "a.bag", "a.mcap.zstd"])
def test_non_bag_file_is_rejected(tmp_path, name):
    (tmp_path / name).write_text("hello")
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(OntogenyError, match="is not a bag"):
            Bag(path)


def test_rclpy_serialized_message_with_empty_arrays_is_decoded(tmp_path):
    from rclpy.serialization import serialize_message
    from sensor_msgs.msg import JointState

    with BagWriter(tmp_path / "bag") as writer:
        for name in ("a", "abcde"):
            data = serialize_message(JointState(name=[name], velocity=[1.5]))
            writer.write_serialized("/arm", "sensor_msgs/msg/JointState", 1.0, data)
    with Bag(tmp_path / "bag") as bag:
        assert [list(entry.message.velocity) for entry in bag.read_messages(["/arm"])] == [
            [1.5],
            [1.5],
        ]
