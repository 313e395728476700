"""A baseline CNN with the architecture of DonkeyCar's default pilot."""

from __future__ import annotations

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

HEIGHT_PX, WIDTH_PX = 120, 160
CONVOLUTION_LAYERS = ((3, 24, 5, 2), (24, 32, 5, 2), (32, 64, 5, 2), (64, 64, 3, 1), (64, 64, 3, 1))
"""Input channels, output channels, kernel size and stride."""
DENSE_LAYERS = ((64 * 8 * 13, 100), (100, 50), (50, 2))
"""Input and output units. The final two outputs are steering and throttle."""


def create_onnx_session() -> onnxruntime.InferenceSession:
    """Create the CNN in ONNX Runtime, fully optimized and on one thread.

    The weights are random, since they do not affect the run time.
    """
    rng = np.random.default_rng(0)
    nodes, weights = [], []

    def add_node(operation: str, *shapes: tuple[int, ...], **attributes: object) -> None:
        names = [f"weight{len(weights) + index}" for index in range(len(shapes))]
        for name, shape in zip(names, shapes, strict=True):
            values = rng.normal(0, 0.05, shape).astype(np.float32)
            weights.append(numpy_helper.from_array(values, name))
        inputs, output = [f"x{len(nodes)}", *names], f"x{len(nodes) + 1}"
        nodes.append(helper.make_node(operation, inputs, [output], **attributes))

    for inputs, outputs, size, stride in CONVOLUTION_LAYERS:
        add_node("Conv", (outputs, inputs, size, size), (outputs,), strides=[stride, stride])
        add_node("Relu")
    add_node("Flatten")
    for layer in DENSE_LAYERS:
        add_node("Gemm", layer, layer[1:])
        if layer != DENSE_LAYERS[-1]:
            add_node("Relu")
    image = helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 3, HEIGHT_PX, WIDTH_PX])
    command = helper.make_tensor_value_info(f"x{len(nodes)}", TensorProto.FLOAT, [1, 2])
    graph = helper.make_graph(nodes, "pilot", [image], [command], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
