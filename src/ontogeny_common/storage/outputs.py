"""The check that keeps a command's output from overwriting a model or a bag."""

from pathlib import Path

from ontogeny_common.errors import OntogenyError

_HEADER_BYTES = 4096
_SIGNATURES = {
    b"SQLite format 3\0": "a model or an SQLite bag",
    b"\x89MCAP": "an MCAP bag",
    b"#ROSBAG": "a ROS 1 bag",
    b"\x28\xb5\x2f\xfd": "a compressed bag",
}
_METADATA_KEY = b"rosbag2_bagfile_information"


def check_output_file(path: Path) -> None:
    """Raise an error if writing the file `path` would destroy a model or a part of a bag."""
    if content := _identify_content(path):
        raise OntogenyError(
            f"{path} is {content}, and writing to it would destroy it. Choose another."
        )
    target = path.resolve()
    metadata = target.parent / "metadata.yaml"
    if _identify_content(metadata) and f" {target.name}\n".encode() in metadata.read_bytes():
        raise OntogenyError(f"{path} is a file of the bag {target.parent}. Choose another.")
    if path.is_dir():
        raise OntogenyError(f"{path} is a directory. Give the name of a file.")


def _identify_content(path: Path) -> str:
    """Describe the protected data in `path` by its magic bytes, or return "" if it has none."""
    if not path.is_file():  # reading a pipe or a terminal would block
        return ""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if _METADATA_KEY in header:
        return "a bag's metadata"
    return next((name for magic, name in _SIGNATURES.items() if header.startswith(magic)), "")
