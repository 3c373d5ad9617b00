"""Estimate the gains that make a device sound like training, and put them into a model."""

from collections.abc import Mapping, Sequence

import numpy as np
from onnx import helper

from soundscene.features import Input, Samples
from soundscene.features.equaliser import equalised, filtered
from soundscene.features.spectrum import CENTRES_HZ, COMMON_BANDS, level_db, mean_spectrum_db
from soundscene.graphs.editing import constants, read_graph, set_constant
from soundscene.graphs.runtime import Runner
from soundscene.model.folder import MemberFiles
from soundscene.model.model import Model
from soundscene.model.spec import Member

# Where a device is deaf, more gain would only bring up its hiss.
GAIN_LIMITS_DB = (-40, 25)
OUTPUTS = ("logits", "embedding")


def matching_gains_db(
    device_db: np.ndarray, classes_db: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """From the mean spectrum of the device's windows to that of the classes in these shares."""
    gains = mean_spectrum_db(classes_db, shares) - mean_spectrum_db(
        device_db, np.ones(len(device_db))
    )
    known, middle = ~np.isnan(gains), np.nanmedian(gains[COMMON_BANDS])
    gains = middle + (gains - middle).clip(*GAIN_LIMITS_DB)
    return np.interp(CENTRES_HZ, CENTRES_HZ[known], gains[known])


def variety(spectra_db: np.ndarray) -> float:
    """The variance of the rows' shapes, in dB². No microphone's response changes it."""
    shapes = (spectra_db - level_db(spectra_db))[:, COMMON_BANDS]
    return float(np.nanvar(shapes, axis=0).mean())


def with_equalisers(model: Model, gains_db: Sequence[np.ndarray | None]) -> Model:
    """An unsaved model with each member's gains in its filterbanks. None takes them out."""
    members = [
        member.model_copy(
            update={"inputs": {n: equalised(k, gains) for n, k in member.inputs.items()}}
        )
        for member, gains in zip(model.spec.members, gains_db, strict=True)
    ]
    return model.changed(members=tuple(members))


def with_offsets(
    member: Member,
    files: MemberFiles,
    gains_db: np.ndarray,
    windows: Sequence[Mapping[Input, np.ndarray]],
) -> MemberFiles:
    """For a member that takes samples, where a filter would cost MACs and there is no filterbank.

    Its outputs are moved as far as filtering the samples moves them on average, over `windows`.
    """
    run, changes = Runner(files["network"], member.name, list(OUTPUTS)), []
    for inputs in windows:
        feed = {name: inputs[kind][None] for name, kind in member.inputs.items()}
        better = {
            name: filtered(inputs[kind], kind.sample_rate, gains_db)[None]
            for name, kind in member.inputs.items()
            if isinstance(kind, Samples)
        }
        changes.append([new - old for new, old in zip(run(feed | better), run(feed), strict=True)])
    network = read_graph(files["network"], member.name)
    graph = network.graph
    for output, each in zip(OUTPUTS, zip(*changes, strict=True), strict=True):
        offset, before = f"{output}_offset", f"{output}_before_offset"
        if offset not in constants(graph):
            for names in (names for node in graph.node for names in (node.input, node.output)):
                names[:] = [before if name == output else name for name in names]
            graph.node.append(helper.make_node("Add", [before, offset], [output], offset))
        set_constant(graph, offset, np.mean(each, axis=0))
    return {**files, "network": network.SerializeToString()}
