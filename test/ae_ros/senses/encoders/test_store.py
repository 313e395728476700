"""Converting encoders from a directory, and their cache."""

import json
import os
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file

from ae_ros.senses.encoders import store
from ae_ros.senses.encoders.images import prepare_image
from ae_ros.senses.encoders.store import EncoderSpec, load_encoder
from ae_ros.simulation import camera
from ontogeny_common.errors import OntogenyError
from support.commands import run_failing_ontogeny, run_ontogeny
from support.sample_factories import (
    InMemoryStore,
    create_image,
    create_name,
    create_network,
    recall_label,
)

WIDTH = 24


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "ontogeny"


def write_checkpoint(directory, seed=0):
    """Write a DINOv2 of one block with random weights, and return the directory as a source."""
    shapes = {"embeddings.cls_token": (1, 1, WIDTH), "layernorm.weight": (WIDTH,)}
    shapes["embeddings.position_embeddings"] = (1, 17, WIDTH)
    shapes["embeddings.patch_embeddings.projection.weight"] = (WIDTH, 3, 14, 14)
    for name in ("norm1.weight", "norm2.weight", "layer_scale1.lambda1", "layer_scale2.lambda1"):
        shapes[f"encoder.layer.0.{name}"] = (WIDTH,)
    projections = ("attention.query", "attention.key", "attention.value", "output.dense")
    for name in ("mlp.fc1", "mlp.fc2", *(f"attention.{name}" for name in projections)):
        shapes[f"encoder.layer.0.{name}.weight"] = (WIDTH, WIDTH)
    rng = np.random.default_rng(seed)
    directory.mkdir(exist_ok=True)
    tensors = {name: rng.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(tensors, directory / "model.safetensors")
    config = {"model_type": "dinov2", "hidden_size": WIDTH, "patch_size": 14}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "layer_norm_eps": 1e-6}
    (directory / "config.json").write_text(json.dumps(config))
    return str(directory)


def load_fingerprint(source):
    """Load as a new process would, without the encoders that this one holds."""
    return store._load_encoder.__wrapped__(EncoderSpec("dinov2", source, True, 28)).fingerprint


def test_model_loads_from_a_directory_and_other_weights_are_rejected(tmp_path, cache_directory):
    source = write_checkpoint(tmp_path / "a")
    write_checkpoint(tmp_path / "b", seed=1)
    network = create_network(**{"senses.picture": "dinov2_int8", "senses.dinov2": source})
    cue = {"camera": create_image(0, np.random.default_rng(0))}
    network.learn({**cue, "name": create_name(0)})
    records = InMemoryStore().save(network).get_records()
    assert recall_label(network.from_records(records), cue, "name") == 0
    for directory, message in (("b", "other weights"), ("none", "Cannot load")):
        records["settings"]["senses.dinov2"] = str(tmp_path / directory)
        with pytest.raises(OntogenyError, match=message):
            network.from_records(records).recall(cue)


def test_replaced_weights_are_converted_again(tmp_path, cache_directory):
    fingerprints = {load_fingerprint(write_checkpoint(tmp_path / "a", seed)) for seed in (0, 1)}
    assert len(fingerprints) == 2


def test_sharded_checkpoint_with_a_head_has_its_backbones_fingerprint(tmp_path, cache_directory):
    expected = load_fingerprint(write_checkpoint(tmp_path))
    backbone = load_file(tmp_path / "model.safetensors")
    (tmp_path / "model.safetensors").unlink()
    shards = {
        "1.safetensors": {f"dinov2.{name}": tensor for name, tensor in backbone.items()},
        "2.safetensors": {"classifier.weight": np.ones((2, WIDTH), np.float32)},
    }
    for file_name, tensors in shards.items():
        save_file(tensors, tmp_path / file_name)
    weight_map = {name: file_name for file_name, tensors in shards.items() for name in tensors}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    assert load_fingerprint(str(tmp_path)) == expected


def test_interrupted_conversion_leaves_no_entry(tmp_path, cache_directory, monkeypatch):
    source = write_checkpoint(tmp_path / "a")

    def save_partially(model, path, **options):
        path.write_bytes(b"truncated")
        (path.parent / options["location"]).write_bytes(b"truncated")
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OntogenyError, match="No space left"):
        patch.setattr(onnx, "save", save_partially)
        load_fingerprint(source)
    assert load_fingerprint(source)
    assert not list(cache_directory.glob("*.partial"))


def test_damaged_entry_is_converted_again(tmp_path, cache_directory):
    source = write_checkpoint(tmp_path / "a")
    expected = load_fingerprint(source)
    [graph_path] = cache_directory.glob("*/encoder.onnx")
    graph_path.write_bytes(graph_path.read_bytes()[:100])
    assert load_fingerprint(source) == expected


def test_directory_loads_without_a_writable_cache(tmp_path, cache_directory):
    cache_directory.parent.write_text("not a directory")
    assert load_fingerprint(write_checkpoint(tmp_path / "a"))


def test_other_model_type_is_rejected(tmp_path, cache_directory):
    with pytest.raises(OntogenyError, match="It is a dinov2 model"):
        load_encoder(EncoderSpec("whisper", write_checkpoint(tmp_path / "a"), True))


def test_missing_encoder_gives_both_remedies_when_offline(tmp_path, cache_directory):
    (tmp_path / "cue.png").write_bytes(cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1])
    (tmp_path / "sheet.csv").write_text("name,camera\napple,cue.png\n")
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    arguments = "ae", "teach", "sheet.csv", "--model", "a.model"
    message = run_failing_ontogeny(*arguments, cwd=tmp_path, env=offline)
    assert "`ontogeny compile`" in message
    assert not (tmp_path / "a.model").exists()
    light_options = message.splitlines()[0].rpartition(": ")[2].split()
    assert light_options == ["--senses.picture", "vision", "--senses.speech", "speech"]
    run_ontogeny(*arguments, *light_options, cwd=tmp_path, env=offline)


def test_quantized_encoder_agrees_with_the_float_one():
    pixels = prepare_image(camera.render_object("apple", np.random.default_rng(0)), 224)
    exact, quantized = (
        load_encoder(EncoderSpec("dinov2", "facebook/dinov2-small", is_quantized, 224)).encode(
            pixels
        )[0, 0]
        for is_quantized in (False, True)
    )
    assert 0.97 < exact @ quantized / np.linalg.norm(exact) / np.linalg.norm(quantized) < 0.99999


def test_loading_an_encoder_leaves_no_telemetry_files(tmp_path, cache_directory):
    spec = EncoderSpec("dinov2", write_checkpoint(tmp_path / "a"), True, 28)
    (home := tmp_path / "home").mkdir()
    environment = {name: os.environ.get(name, "") for name in ("PYTHONPATH", "XDG_CACHE_HOME")}
    script = f"from ae_ros.senses.encoders.store import *; load_encoder({spec!r})"
    subprocess.run(
        [sys.executable, "-c", script],
        env={**environment, "HOME": home, "TMPDIR": home},
        check=True,
    )
    assert not list(home.iterdir())
    assert list(cache_directory.parent.iterdir()) == [cache_directory]
