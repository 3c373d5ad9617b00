"""The last step in writing a member's graph by hand."""

from collections.abc import Sequence
from math import prod

import onnx

from soundscene.graphs.builder import Builder
from soundscene.model.tags import NAMES_KEY


def finished_graph(g: Builder, tag_names: Sequence[str], *, constants: int) -> tuple[bytes, int]:
    """The file and its count of parameters: all stored floats, less so many `constants`."""
    stored = (t.dims for t in g.graph.initializer if t.data_type != onnx.TensorProto.INT64)
    model = g.model()
    if tag_names:
        model.metadata_props.add(key=NAMES_KEY, value="\n".join(tag_names))
    return model.SerializeToString(), sum(prod(dims) for dims in stored if dims) - constants
