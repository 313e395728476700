"""The cache of converted encoders, and their ONNX Runtime sessions."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from ae_ros.senses.settings import LIGHT_SENSES
from ontogeny_common.errors import OntogenyError
from ontogeny_common.runtime.read_only import get_user_cache_directory, is_writable_directory

_CONVERTER_VERSION = 1
"""Increment it whenever a graph changes, so that cached ones are converted again."""

_GRAPH_FILE, _WEIGHTS_FILE = "encoder.onnx", "encoder.weights"
_LIGHT_SENSES_REMEDY = "Or create a model with the light senses: " + " ".join(
    f"--{name} {value}" for name, value in LIGHT_SENSES.items()
)
_LOAD_LOCK = threading.Lock()


class EncoderSpec(NamedTuple):
    """Identifies one converted encoder.

    Attributes:
        source: A hub name, or a directory with ``config.json`` and safetensors weights.
        side_px: The side of DINOv2's input image.
    """

    model_type: Literal["dinov2", "whisper"]
    source: str
    is_quantized: bool
    side_px: int = 0


class Encoder:
    """A converted encoder. It runs on the calling thread, and several threads may call it.

    Attributes:
        fingerprint: The checksum of the publisher's weights, the same on every machine.
        channel_count: The size of the input's first axis: colors or mel bins.
    """

    def __init__(self, directory: Path) -> None:
        # Otherwise the import stores a device id and starts a telemetry uploader.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Errors are raised too.
        self._session = onnxruntime.InferenceSession(
            directory / _GRAPH_FILE, options, ["CPUExecutionProvider"]
        )
        self._input = self._session.get_inputs()[0]
        self.fingerprint: str = self._session.get_modelmeta().custom_metadata_map["fingerprint"]
        self.channel_count: int = self._input.shape[1]

    def encode(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the (outputs, tokens, width) states of one input, which has no batch axis."""
        return np.concatenate(self._session.run(None, {self._input.name: values[None]}))


def load_encoder(spec: EncoderSpec) -> Encoder:
    """Return the process's one encoder for ``spec``. Fetch and convert it if it is not cached."""
    with _LOAD_LOCK:
        return _load_encoder(spec)


@cache
def _load_encoder(spec: EncoderSpec) -> Encoder:
    if not find_spec("onnxruntime"):
        raise OntogenyError(
            "The pretrained senses need onnxruntime, which has builds up to Python 3.14. "
            f"Install the package on Python 3.14, as `make install` does. {_LIGHT_SENSES_REMEDY}"
        )
    try:
        return _open_or_convert(spec)
    # The hub's client, safetensors and ONNX Runtime share no narrower base class.
    except Exception as error:
        reason = str(error).partition("\n")[0]
        if isinstance(error, KeyError):
            reason = f"It has no entry {reason}."
        raise OntogenyError(
            f"Cannot load the encoder {spec.source!r}: {reason.rstrip('.')}. "
            "Fetch it with `ontogeny compile` while online, or set "
            f"senses.{spec.model_type} to its directory. {_LIGHT_SENSES_REMEDY}"
        ) from error


def _open_or_convert(spec: EncoderSpec) -> Encoder:
    source = _resolve_source(spec.source)
    directory = get_user_cache_directory() / "ontogeny" / _get_entry_name(spec, source)
    with suppress(Exception):  # The entry is absent or damaged.
        return Encoder(directory)
    if not is_writable_directory(directory.parent):
        with tempfile.TemporaryDirectory() as temporary:
            _convert_encoder(spec, source, Path(temporary))
            return Encoder(Path(temporary))
    with FileLock(directory.with_suffix(".lock")):
        with suppress(Exception):  # Another process may have converted it meanwhile.
            return Encoder(directory)
        partial = directory.with_suffix(".partial")
        for stale in (directory, partial):
            shutil.rmtree(stale, ignore_errors=True)
        partial.mkdir()
        _convert_encoder(spec, source, partial)
        return Encoder(partial.rename(directory))


def _resolve_source(source: str) -> Path | str:
    """Return a directory as a path, and a hub name as a string."""
    path = Path(source).expanduser()
    is_path = path.is_dir() or source.startswith(("/", ".", "~"))
    return path.resolve(strict=True) if is_path else source


def _get_entry_name(spec: EncoderSpec, source: Path | str) -> str:
    """Return the cache entry's name. For a directory it changes whenever the files do."""
    key: list[object] = [_CONVERTER_VERSION, str(source), spec.is_quantized, spec.side_px]
    if isinstance(source, Path):
        paths = sorted([*source.glob("*.json"), *source.glob("*.safetensors")])
        key += [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return f"{spec.model_type}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"


def _convert_encoder(spec: EncoderSpec, source: Path | str, output_directory: Path) -> None:
    """Write the graph and its weights, and flush both so that a power cut cannot truncate them."""
    import onnx

    from ae_ros.senses.encoders.architectures import convert_dinov2, convert_whisper
    from ae_ros.senses.encoders.checkpoint import read_checkpoint

    checkpoint = read_checkpoint(source, spec.model_type)
    if spec.model_type == "dinov2":
        model = convert_dinov2(checkpoint, spec.side_px, spec.is_quantized)
    else:
        model = convert_whisper(checkpoint, spec.is_quantized)
    onnx.helper.set_model_props(model, {"fingerprint": checkpoint.compute_fingerprint()})
    onnx.save(
        model, output_directory / _GRAPH_FILE, save_as_external_data=True, location=_WEIGHTS_FILE
    )
    for path in output_directory.iterdir():
        path.chmod(0o644)
        with path.open("rb") as file:
            os.fsync(file.fileno())
