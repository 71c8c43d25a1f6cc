"""From a torch module to the bytes of an ONNX file, and checking those against the model."""

import io
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx_ir.passes import common as passes
from onnxscript import opset18, optimizer

OUTPUT = "probabilities"
TOLERANCE = 0.01  # in any probability
_FATAL_ONLY = 4


class ConversionError(Exception):
    """The module has no ONNX form. The message is the first cause, in one line."""


def to_onnx(
    module: torch.nn.Module, input_name: str, example: NDArray[Any], metadata: Mapping[str, str]
) -> bytes:
    """The module for batches of any size, shaped as `example`, which must hold several clips."""
    try:
        with _quiet():
            program = torch.onnx.export(
                module,
                (torch.from_numpy(example),),
                input_names=[input_name],
                output_names=[OUTPUT],
                dynamic_shapes=({0: "batch"},),
                opset_version=opset18.version,
                custom_translation_table={torch.ops.aten.sort.stable: _sort},
                # Its rewriting takes `x + 1e-9` for `x`, and so brings back divisions by zero.
                optimize=False,
                verbose=False,
            )
            assert program
            optimizer.fold_constants(program.model)
            optimizer.remove_unused_nodes(program.model)
        # The exporter notes each node's stack trace, which has this machine's paths.
        passes.ClearMetadataAndDocStringPass()(program.model)
        passes.CommonSubexpressionEliminationPass()(program.model)
        graph = program.model.graph
        for value in *graph.inputs, *graph.initializers.values(), *_node_outputs(graph):
            value.metadata_props.clear()
        program.model.metadata_props.update(metadata)
        return bytes(program.model_proto.SerializeToString())
    except Exception as error:  # A user's own network can raise anything.
        raise ConversionError(_first_cause(error)) from error


def _node_outputs(graph: Any) -> Iterator[Any]:
    return (value for node in graph.all_nodes() for value in node.outputs)


def _sort(values: Any, *, stable: bool = False, dim: int = -1, descending: bool = False) -> Any:
    """The exporter lacks this form of sort. ONNX's TopK is stable."""
    axis = dim % len(values.shape)
    count = opset18.Shape(values, start=axis, end=axis + 1)
    return opset18.TopK(values, count, axis=axis, largest=descending)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter talks of its own internals, and prints whole graphs when it fails."""
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _first_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    line = re.sub(r"\x1b\[\d+m", "", str(error)).strip().partition("\n")[0]
    return f"{type(error).__name__}: {line[:300]}"


def largest_difference(onnx: bytes, inputs: NDArray[Any], expected: NDArray[Any]) -> float:
    """How far ONNX Runtime's probabilities are from `expected`, alone and in batches."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    try:
        session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        name, batches = session.get_inputs()[0].name, np.split(inputs, range(1, len(inputs), 7))
        found = np.vstack([session.run([OUTPUT], {name: batch})[0] for batch in batches])
        return float(np.abs(found - expected).max())
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise ConversionError(_first_cause(error)) from error
