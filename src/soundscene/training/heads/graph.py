"""Encoders and their head as one ONNX graph, and the encoders out of such a graph again."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from xxhash import xxh3_128_hexdigest

from soundscene.encoders import EMBEDDING, Encoder
from soundscene.errors import UsageError
from soundscene.features import Input
from soundscene.graphs.builder import Builder
from soundscene.graphs.editing import drop_unused, read_graph
from soundscene.model import Model
from soundscene.model.building import finished_graph
from soundscene.model.spec import Role
from soundscene.training.heads.ridge import LIMIT, Scaling


def head_graph(
    encoders: Sequence[Encoder], scaling: Scaling, weights: np.ndarray, bias: np.ndarray
) -> tuple[bytes, int]:
    """The graph and its count of parameters. `weights` are (width of all parts, classes)."""
    models = [read_graph(encoder.graph, encoder.name) for encoder in encoders]
    g = Builder("head", models)
    inputs = {each.name: each for model in models for each in model.graph.input}
    g.graph.input.extend(inputs.values())
    outputs = [
        g.include(model, f"{number}.{encoder.name}/", {name: name for name in encoder.inputs})
        for number, (encoder, model) in enumerate(zip(encoders, models, strict=True), 1)
    ]
    parts = [
        (f"{number}-{name}", values[name], width)
        for number, (encoder, values) in enumerate(zip(encoders, outputs, strict=True), 1)
        for name, width in zip(encoder.parts, encoder.widths[1:], strict=True)
    ]
    vectors = g.Concat(*(value for _, value, _ in parts), axis=1)
    standard = g.Clip(g.Mul(g.Sub(vectors, scaling.mean), scaling.scale), -LIMIT, LIMIT)
    g.output("logits", g.Gemm(standard, weights, bias), [1, len(bias)])
    embedding = g.Concat(*(values[EMBEDDING] for values in outputs), axis=1)
    g.output(EMBEDDING, embedding, [1, sum(encoder.widths[0] for encoder in encoders)])
    for name, value, width in parts:
        g.output(name, value, [1, width])
    names = next((encoder.tag_names for encoder in encoders if encoder.tag_names), ())
    return finished_graph(g, names, constants=2 * len(weights))


def joined_inputs(encoders: Sequence[Encoder]) -> dict[str, Input]:
    """By name. In the graph, encoders share the inputs that they name alike."""
    inputs: dict[str, Input] = {}
    for encoder in encoders:
        for name, kind in encoder.inputs.items():
            if inputs.setdefault(name, kind) != kind:
                raise UsageError(
                    f"{encoder.name} and another encoder have different inputs that are both "
                    f"called {name}. Rename one."
                )
    return inputs


def licence_of(encoders: Sequence[Encoder]) -> dict[Role, bytes]:
    """The member's file with the encoders' licences, if they have any."""
    licences = dict.fromkeys(each.licence for each in encoders if each.licence)
    return {"licence": "\n".join(licences).encode()} if licences else {}


def encoder_of(model: Model) -> Encoder:
    """The encoders that a head's model holds, as one. No file of theirs is needed."""
    member, files = model.spec.members[0], model.files[0]
    graph = read_graph(files["network"], member.name).graph
    parts = tuple(each.name for each in graph.output if "." in each.name)
    digest, licence = xxh3_128_hexdigest(files["network"]), files.get("licence", b"").decode()
    convert, names = partial(_without_head, model), model.stored_tag_names
    return Encoder(member.name, digest, member.inputs, parts, convert, licence, names).checked()


def _without_head(model: Model) -> bytes:
    whole = read_graph(model.files[0]["network"], model.spec.members[0].name)
    del whole.graph.output[0]
    drop_unused(whole.graph)
    return whole.SerializeToString()
