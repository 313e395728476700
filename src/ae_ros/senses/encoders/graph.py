"""Builds the ONNX graph of a pre-norm transformer encoder."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = NDArray[np.float32]

_MAX_QUANTIZED_WEIGHT = 64
"""x86 without VNNI adds two uint8 x int8 products in 16 bits, and 2 * 255 * 64 does not saturate.

The integer products are therefore exact on every processor.
"""


class Affine(NamedTuple):
    """A linear layer with ``weight`` of shape (outputs, inputs), or a layer norm's parameters."""

    weight: Weights
    bias: Weights

    def scale_outputs(self, gain: Weights) -> Affine:
        """Return this linear layer followed by a multiplication by ``gain``."""
        return Affine(self.weight * gain[:, None], self.bias * gain)


class Block(NamedTuple):
    """One transformer block. ``is_gated`` selects SwiGLU instead of GELU in its feed-forward."""

    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    attention_output: Affine
    feed_forward_norm: Affine
    feed_forward_input: Affine
    feed_forward_output: Affine
    is_gated: bool = False


class GraphBuilder:
    """Appends nodes to a graph. A value is passed by its name, and a constant as an array.

    Args:
        is_quantized: The blocks multiply in 8 bits, with one scale per output channel.
        epsilon: Of each layer norm.
    """

    INPUT = "input"

    def __init__(self, is_quantized: bool, epsilon: float) -> None:
        self._is_quantized, self._epsilon = is_quantized, epsilon
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Append a node with one output, and return the name of that output."""
        names = [item if isinstance(item, str) else self._add_constant(item) for item in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_slice(self, values: str | Weights, axis: int, start: int, stop: int | str) -> str:
        """Append ``values[start:stop]`` along ``axis``."""
        end = stop if isinstance(stop, str) else np.array([stop])
        return self.add_node("Slice", values, np.array([start]), end, np.array([axis]))

    def add_layer_norm(self, states: str, norm: Affine) -> str:
        """Append a layer norm over the last axis."""
        return self.add_node("LayerNormalization", states, *norm, epsilon=self._epsilon)

    def add_block(self, states: str, block: Block, head_count: int) -> str:
        """Append ``block``. ``states`` has the shape (batch, tokens, width)."""
        normalized = self.add_layer_norm(states, block.attention_norm)
        attended = self.add_node(
            "MultiHeadAttention",
            *(self._add_linear(normalized, part) for part in (block.query, block.key, block.value)),
            num_heads=head_count,
            domain="com.microsoft",
        )
        states = self.add_node("Add", states, self._add_linear(attended, block.attention_output))
        normalized = self.add_layer_norm(states, block.feed_forward_norm)
        hidden = self._add_linear(normalized, block.feed_forward_input)
        if block.is_gated:
            width = block.feed_forward_output.weight.shape[1]
            gate, linear = (self.add_slice(hidden, 2, start, start + width) for start in (0, width))
            swish = self.add_node("Mul", gate, self.add_node("Sigmoid", gate))
            hidden = self.add_node("Mul", swish, linear)
        else:
            hidden = self.add_node("Gelu", hidden)
        return self.add_node("Add", states, self._add_linear(hidden, block.feed_forward_output))

    def create_model(self, input_shape: list[int | str], outputs: list[str]) -> onnx.ModelProto:
        """Return the graph as a model with one input and the given ``outputs``."""
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(self.INPUT, TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        model.graph.initializer.extend(self._constants)
        return model

    def _add_constant(self, values: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name

    def _add_linear(self, states: str, layer: Affine) -> str:
        weight = layer.weight.T
        if not self._is_quantized:
            return self.add_node("Add", self.add_node("MatMul", states, weight), layer.bias)
        scale = np.abs(weight).max(axis=0).clip(1e-12) / np.float32(_MAX_QUANTIZED_WEIGHT)
        integers = np.rint(weight / scale).astype(np.int8)
        return self.add_node(
            "DynamicQuantizeMatMul", states, integers, scale, "", layer.bias, domain="com.microsoft"
        )
