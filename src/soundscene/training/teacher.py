"""A teacher's scores for a window and for its made-up devices, by way of the feature cache."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from soundscene.cache import Cache
from soundscene.encoders import EMBEDDING, Encoder
from soundscene.examples import Example, Feature, read_features
from soundscene.graphs.builder import Builder
from soundscene.graphs.editing import drop_unused, read_graph
from soundscene.model import Model
from soundscene.model.fusion import Floats, fuse, soften


def taught_feature(features: Sequence[Feature]) -> Feature:
    """What the teacher scores of a student's: a network's every variant, and none of a head's."""
    first = features[0]
    return Feature(first.source) if isinstance(first.source, Encoder) else first


def teacher_feature(teacher: Model, student: Feature) -> Feature:
    """Its members' logits, for the same parts of a window through the same devices as `student`.

    As an encoder, it leaves a few numbers in the cache in place of all its planes.
    """
    inputs = {f"input_{number}": kind for number, kind in enumerate(teacher.inputs)}
    encoder = Encoder("teacher", teacher.identity, inputs, (), partial(_logits_graph, teacher))
    return student._replace(source=encoder)


def teacher_targets(
    teacher: Model,
    student: Feature,
    examples: Sequence[Example],
    classes: Sequence[str],
    temperature: float,
) -> Floats:
    """Softened probabilities, as (examples, 1 + variants, classes)."""
    known, spec = teacher.classes, teacher.spec
    read = partial(read_features, Cache(), features=[teacher_feature(teacher, student)])
    logits = np.array(list(teacher.workers.map(read, examples)), float)
    fused = fuse(logits.reshape(-1, len(spec.members), len(known)), teacher.weights, spec.fusion)
    fused = np.pad(fused, [(0, 0), (0, 1)], constant_values=-np.inf)
    columns = [known.index(name) if name in known else -1 for name in classes]
    temperature *= spec.calibration.temperature if spec.calibration else 1
    return soften(fused[:, columns], temperature).reshape(len(examples), -1, len(classes))


def _logits_graph(teacher: Model) -> bytes:
    members = teacher.spec.members
    networks = [
        read_graph(f["network"], m.name) for f, m in zip(teacher.files, members, strict=True)
    ]
    g = Builder("teacher", networks)
    inputs = {
        kind: g.input(f"input_{number}", [1, *kind.shape(0)[:-1], f"steps_{number}"])
        for number, kind in enumerate(teacher.inputs)
    }
    logits = [
        g.include(network, f"{number}.", {n: inputs[k] for n, k in member.inputs.items()})["logits"]
        for number, (member, network) in enumerate(zip(members, networks, strict=True))
    ]
    g.output(EMBEDDING, g.Concat(*logits, axis=1), [1, len(members) * len(teacher.classes)])
    drop_unused(g.graph)
    return g.model().SerializeToString()
