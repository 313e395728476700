"""Variants of a lesson sheet give the canonical sheet's samples, or an error with a location."""

import csv
import io

import cv2
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from ae_ros.senses.samples import Numbers, Picture, Sound
from ae_ros.sheets.sheet import Sheet
from ontogeny_common.errors import OntogenyError

CANONICAL = "camera,voice,taste,name\nd/a.png,a.wav,0.5 0,apple\nd/b.png,,1.25 -3,\n"
EXPECTED_ROWS = [
    {"camera": "image 10", "voice": "sound 0.25", "taste": [0.5, 0], "name": "apple"},
    {"camera": "image 20", "taste": [1.25, -3]},
]


@pytest.fixture(scope="module")
def sheet_reader(tmp_path_factory):
    """A function that parses a sheet's text, in a directory with two images and a stereo sound."""
    directory = tmp_path_factory.mktemp("sheets")
    (directory / "d").mkdir()
    cv2.imwrite(str(directory / "d/a.png"), np.full((4, 4, 3), 10, np.uint8))
    cv2.imwrite(str(directory / "d/b.png"), np.full((4, 4, 3), 20, np.uint8))
    soundfile.write(directory / "a.wav", np.tile([0.5, 0], (800, 1)), 8000)
    (directory / "truncated.png").write_bytes(b"\x89PNG")
    (directory / "truncated.wav").write_bytes(b"RIFF")

    def read_sheet(text, channel_kinds=None):
        (directory / "s.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        sheet = Sheet(directory / "s.csv", channel_kinds or {})
        rows = [sheet.read_samples(row) for row in sheet.rows]
        for number, row in enumerate(rows, start=1):
            assert {sample.taught_by for sample in row.values()} == {f"s.csv:{number}"}
        return [
            {channel: describe_sample(sample) for channel, sample in row.items()} for row in rows
        ]

    return read_sheet


def describe_sample(sample):
    if isinstance(sample, Picture):
        return f"image {sample.pixels.max()}"
    if isinstance(sample, Sound):
        return f"sound {sample.wave.max()}"
    return sample.values.tolist() if isinstance(sample, Numbers) else sample.text


@pytest.mark.parametrize(
    "text",
    [
        CANONICAL,
        "\ufeff" + CANONICAL,
        CANONICAL.replace("\n", "\r\n"),
        CANONICAL.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,250"),
        CANONICAL.replace("0.5 0", '"0,5 0"').replace("1.25 -3", '"1,25 −3"'),
        CANONICAL.replace(",", "\t"),
        CANONICAL.replace(",", " , "),
        CANONICAL.replace("\n", "\n\n,,,\n"),
        CANONICAL.replace("\n", ",,\n"),
        CANONICAL.replace("-3,", "-3"),
        CANONICAL.replace("/", "\\"),
        "Fruit lessons,,,\n\n" + CANONICAL,
        "2027\n" + CANONICAL,
        "Fruit, week 1\n" + CANONICAL.replace(",", ";"),
        CANONICAL.replace("0.5 0", "０．５\u3000０"),
        "sep=;\n" + CANONICAL.replace(",", ";"),
        CANONICAL.replace("camera,voice", "Camera,VOICE"),
    ],
)
def test_csv_dialects_give_equal_samples(sheet_reader, text):
    assert sheet_reader(text) == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("text", "channel_kinds", "expected"),
    [
        ("taste\n0,5 0,25\n1 0\n", {}, [{"taste": [0.5, 0.25]}, {"taste": [1, 0]}]),
        ("Week 1\ncamera\nd/a.png\n", {}, [{"camera": "image 10"}]),
        ("Week 1\nName\napple\n", {"name": "text"}, [{"name": "apple"}]),
        (
            "name\napple\npear, ripe\n",
            {"name": "text"},
            [{"name": "apple"}, {"name": "pear, ripe"}],
        ),
        ("imu\n1 2\n", {"IMU": "numbers"}, [{"IMU": [1, 2]}]),
        ("name\n007\n", {"name": "text"}, [{"name": "007"}]),
        ("range\ninf\n-Inf\n2\n", {}, [{"range": [np.inf]}, {"range": [-np.inf]}, {"range": [2]}]),
        ("name\nand/or\n7\nnode.js\n", {}, [{"name": name} for name in ("and/or", "7", "node.js")]),
    ],
)
def test_single_column_sheet_is_parsed(sheet_reader, text, channel_kinds, expected):
    assert sheet_reader(text, channel_kinds) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CANONICAL.replace("b.png", "bb.png"), r"row 2 \(line 3\), column 'camera'.*mean 'b.png'"),
        (CANONICAL.replace("b.png", "b.pgn"), "row 2 .*column 'camera': 'd/b.pgn' is no file"),
        (CANONICAL.replace("d/b.png", "b"), "row 2 .*column 'camera': 'b' is no file"),
        (CANONICAL.replace("a.wav", "a.wva"), "row 1 .*column 'voice': 'a.wva' is no file"),
        (CANONICAL.replace(".png", ""), "row 1 .*column 'camera': 'd/a' is no file"),
        (CANONICAL.replace(".png", ".pgn").replace("d/b.pgn", "b"), "row 1 .*'d/a.pgn' is no file"),
        (CANONICAL.replace("d/b.png", "truncated.png"), "row 2 .*column 'camera': truncated.png"),
        (
            CANONICAL.replace("a.wav", "truncated.wav"),
            "row 1 .*column 'voice': Cannot read truncated.wav",
        ),
        (CANONICAL.replace("d/b.png", "a.wav"), "row 2 .*column 'camera'.*holds images"),
        (CANONICAL.replace("1.25", "l.25"), "row 2 .*column 'taste'.*holds numbers"),
        (CANONICAL.replace("1.25 -3", "1.25"), "row 2 .*column 'taste'.*other cells have 2"),
        (CANONICAL.replace("0.5 0", '"[0.5, 0]"'), "row 1 .*not a plain number"),
        (CANONICAL.replace("0.5 0", '"1,234 0"'), "row 1 .*ambiguous. Write 1.234 or 1234"),
        (CANONICAL.replace(",", ";").replace("0.5", "0,5"), "row 2 .*Use one mark"),
        ("name;mass\nfig;1.250\nnut;40\n", "row 1 .*ambiguous. Write 1,250 or 1250"),
        ("name;mass\nfig;1\xa0250\n", "row 1 .*not a plain number"),
        (CANONICAL.replace("1.25", '"1,250.5').replace("-3", '-3"'), "row 2 .*not a plain number"),
        (CANONICAL.replace("apple", "apple, red"), "row 1 .*column 5, which has no name"),
        (CANONICAL.replace("apple", '"apple'), "line 2 is not valid CSV"),
        (CANONICAL.replace("name", "Camera"), "two columns are named 'camera'"),
        (CANONICAL + CANONICAL, "row 3 .*header is repeated"),
        (CANONICAL.partition("\n")[2], "no header"),
        (CANONICAL.partition("\n")[0], "no rows"),
        ("", "no header"),
        (CANONICAL.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_error_names_its_location(sheet_reader, text, message):
    with pytest.raises(OntogenyError, match=rf"s\.csv.*{message}"):
        sheet_reader(text)


def test_column_kind_must_match_the_model_channel(sheet_reader):
    with pytest.raises(OntogenyError, match="'apple' is no file"):
        sheet_reader("camera,name\napple,apple\n", {"camera": "picture"})


words = st.from_regex(r'[b-dé苹][a-zé果 ,;"\n]{0,8}[x-z]', fullmatch=True)
vectors = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3)


@given(
    rows=st.lists(st.fixed_dictionaries({"name": words, "taste": vectors}), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_terminator=st.sampled_from(["\n", "\r\n"]),
    title_rows=st.sampled_from([[], [[]], [["A title", ""], []]]),
    has_bom=st.booleans(),
)
def test_csv_writer_output_round_trips(
    sheet_reader, rows, separator, quoting, line_terminator, title_rows, has_bom
):
    decimal_mark = "," if separator == ";" else "."
    cells = [
        [row["name"], " ".join(map(repr, row["taste"])).replace(".", decimal_mark)] for row in rows
    ]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=line_terminator)
    writer.writerows([*title_rows, ["Name", "TASTE"], *cells])
    assert sheet_reader("\ufeff" * has_bom + file.getvalue()) == rows


@given(st.integers(0, 6), st.sampled_from("xJ1. _"), st.sampled_from(["d/a.png", "d/b.png"]))
def test_misspelled_file_name_is_not_parsed_as_text(sheet_reader, position, character, valid_path):
    misspelled = "d/a.png"[:position] + character + "d/a.png"[position + 1 :]
    try:
        rows = sheet_reader(f"camera,name\n{misspelled},apple\n{valid_path},pear\n")
    except OntogenyError as error:
        assert "column 'camera'" in str(error)
    else:
        assert rows[0]["camera"] == "image 10"


fragments = st.sampled_from(
    [*',;\t\n\r"\0 .-e~/\\1a', "d/a.png", "a.wav", "nan", "x" * 300, "٣", "²"]
)


@given(st.lists(fragments, max_size=30).map("".join), st.sampled_from(["", "a,b\n", "a\n"]))
def test_any_text_is_parsed_or_rejected_with_the_file_name(sheet_reader, text, header):
    try:
        rows = sheet_reader(header + text)
    except OntogenyError as error:
        assert "s.csv" in str(error)
    else:
        assert all(rows)
