"""Converts checkpoints of DINOv2 and of Whisper's encoder to ONNX graphs."""

from __future__ import annotations

import math

import cv2
import numpy as np
import onnx

from ae_ros.senses.encoders.checkpoint import Checkpoint
from ae_ros.senses.encoders.graph import Affine, Block, GraphBuilder, Weights


def convert_dinov2(checkpoint: Checkpoint, side_px: int, is_quantized: bool) -> onnx.ModelProto:
    """Return a graph from an image (1, 3, side_px, side_px) to its tokens, class token first."""
    config, tensors = checkpoint.config, checkpoint.tensors
    graph = GraphBuilder(is_quantized, config["layer_norm_eps"])
    patch_px, width = config["patch_size"], config["hidden_size"]
    projection = _get_affine(checkpoint, "embeddings.patch_embeddings.projection")
    patches = graph.add_node("Conv", graph.INPUT, *projection, strides=[patch_px, patch_px])
    patches = graph.add_node("Reshape", patches, np.array([1, width, -1]))
    patches = graph.add_node("Transpose", patches, perm=[0, 2, 1])
    states = graph.add_node("Concat", tensors["embeddings.cls_token"], patches, axis=1)
    positions = _resize_positions(tensors["embeddings.position_embeddings"][0], side_px // patch_px)
    states = graph.add_node("Add", states, positions)
    for index in range(config["num_hidden_layers"]):
        block = _get_dinov2_block(checkpoint, f"encoder.layer.{index}")
        states = graph.add_block(states, block, config["num_attention_heads"])
    tokens = graph.add_layer_norm(states, _get_affine(checkpoint, "layernorm"))
    return graph.create_model([1, 3, side_px, side_px], [tokens])


def convert_whisper(checkpoint: Checkpoint, is_quantized: bool) -> onnx.ModelProto:
    """Return a graph from a log-mel spectrogram (1, bins, frames) to the last two blocks."""
    config = checkpoint.config
    graph = GraphBuilder(is_quantized, 1e-5)
    states = graph.INPUT
    for stride in (1, 2):
        kernel = _get_affine(checkpoint, f"encoder.conv{stride}")
        states = graph.add_node("Conv", states, *kernel, pads=[1, 1], strides=[stride])
        states = graph.add_node("Gelu", states)
    states = graph.add_node("Transpose", states, perm=[0, 2, 1])
    frame_count = graph.add_node("Shape", states, start=1, end=2)
    positions = checkpoint.tensors["encoder.embed_positions.weight"]
    states = graph.add_node("Add", states, graph.add_slice(positions, 0, 0, frame_count))
    layer_states = [states]
    for index in range(config["encoder_layers"]):
        block = _get_whisper_block(checkpoint, f"encoder.layers.{index}")
        layer_states.append(
            graph.add_block(layer_states[-1], block, config["encoder_attention_heads"])
        )
    return graph.create_model([1, config["num_mel_bins"], "frames"], layer_states[-2:])


def _get_dinov2_block(checkpoint: Checkpoint, prefix: str) -> Block:
    def get_layer(name: str) -> Affine:
        return _get_affine(checkpoint, f"{prefix}.{name}")

    is_gated = checkpoint.config.get("use_swiglu_ffn", False)
    gains = [checkpoint.tensors[f"{prefix}.layer_scale{number}.lambda1"] for number in (1, 2)]
    return Block(
        get_layer("norm1"),
        get_layer("attention.attention.query"),
        get_layer("attention.attention.key"),
        get_layer("attention.attention.value"),
        get_layer("attention.output.dense").scale_outputs(gains[0]),
        get_layer("norm2"),
        get_layer("mlp.weights_in" if is_gated else "mlp.fc1"),
        get_layer("mlp.weights_out" if is_gated else "mlp.fc2").scale_outputs(gains[1]),
        is_gated,
    )


def _get_whisper_block(checkpoint: Checkpoint, prefix: str) -> Block:
    def get_layer(name: str) -> Affine:
        return _get_affine(checkpoint, f"{prefix}.{name}")

    return Block(
        get_layer("self_attn_layer_norm"),
        get_layer("self_attn.q_proj"),
        get_layer("self_attn.k_proj"),
        get_layer("self_attn.v_proj"),
        get_layer("self_attn.out_proj"),
        get_layer("final_layer_norm"),
        get_layer("fc1"),
        get_layer("fc2"),
    )


def _get_affine(checkpoint: Checkpoint, name: str) -> Affine:
    """Return the layer ``name``, with a zero bias if it has none."""
    weight = checkpoint.tensors[f"{name}.weight"]
    return Affine(weight, checkpoint.tensors.get(f"{name}.bias", np.zeros(len(weight), np.float32)))


def _resize_positions(positions: Weights, grid_size: int) -> Weights:
    """Interpolate the patches' position embeddings bicubically. Row 0 is the class token's."""
    source_size = math.isqrt(len(positions) - 1)
    planes = positions[1:].T.reshape(-1, source_size, source_size)
    resized = [
        cv2.resize(plane, (grid_size, grid_size), interpolation=cv2.INTER_CUBIC).ravel()
        for plane in planes
    ]
    return np.vstack([positions[:1], np.transpose(resized)])
