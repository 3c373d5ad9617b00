"""A project's head as an ordinary model."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from math import isfinite

import numpy as np

from soundscene.datasets import SHARED, Clip
from soundscene.errors import DatasetError
from soundscene.examples import evenly, prepare
from soundscene.model import Model
from soundscene.model.provenance import ClipSet, Provenance
from soundscene.model.spec import Member, ModelSpec, Origin, Role
from soundscene.model.spectra import Spectra
from soundscene.project.corpus import VectorLayout
from soundscene.project.embedding import WINDOW_SECONDS
from soundscene.project.learner import Learner
from soundscene.project.store import Store
from soundscene.systems import HeadSystem
from soundscene.training.heads.graph import head_graph, joined_inputs, licence_of
from soundscene.training.heads.member import usual_blend
from soundscene.training.heads.ridge import Sums
from soundscene.training.heads.state import HeadState
from soundscene.training.job import fingerprint

WINDOWS_DECODED = 20  # of each scene: `evaluate` knows their copies, and `adapt` their spectrum


def as_model(
    learner: Learner,
    system: HeadSystem,
    layout: VectorLayout,
    store: Store,
    paths: Mapping[str, str],
) -> Model:
    """Unsaved. `paths` has each recording that can be found, by its digest."""
    corpus, head = learner.corpus, learner.head
    graph, parameters = head_graph(
        layout.encoders, corpus.scaling, corpus.basis @ head[:-1], head[-1]
    )
    labelled = learner.windows[learner.labelled]
    clips = []
    for name, is_own in zip(learner.classes, learner.targets.T > 0, strict=True):
        own = [n for n in learner.windows[is_own].tolist() if corpus.digest(n) in paths]
        for n in evenly(own, WINDOWS_DECODED):
            path, span = paths[corpus.digest(n)], (corpus.start[n].item(), corpus.end[n].item())
            clips.append(Clip(path, path, name, path, SHARED, start=span[0], end=span[1]))
    examples = []
    with suppress(DatasetError):
        examples = prepare(clips, WINDOW_SECONDS, [], skip_unreadable=True)
    # The unlabelled recordings shaped it too, so none of the project's can test it.
    everything = ClipSet(spans={digest[:16]: [(0, None)] for digest in corpus.by_recording})
    files: dict[Role, bytes] = {
        "network": graph,
        "weights": _state(learner, system, layout, store).to_bytes(),
        "familiarity": learner.familiarity.to_bytes(),
        "provenance": Provenance(trained=ClipSet.of(examples) | everything).to_bytes(),
        **licence_of(layout.encoders),
    }
    if len({example.clip.label for example in examples}) == len(learner.classes):
        files["spectra"] = Spectra.of(examples).to_bytes()
    said = sorted(
        (m.digest, m.start, m.end if isfinite(m.end) else -1, m.label) for m in learner.marks
    )
    origin = Origin(
        system=system.recipe,
        seed=0,
        fingerprint=fingerprint(said, sorted(corpus.by_recording), "project"),
        data_fingerprint=fingerprint(said),
        trained_on="all",
        clips=len(labelled),
        devices=(),
        bandwidth_hz=min((example.bandwidth_hz for example in examples), default=None),
        seconds=0,
        versions={"soundscene": version("soundscene")},
    )
    inputs = joined_inputs(layout.encoders)
    spec = ModelSpec(
        system=system.name,
        classes=tuple(learner.classes),
        window_seconds=WINDOW_SECONDS,
        calibration=learner.calibration,
        members=(Member(name=system.name, inputs=inputs, parameters=parameters, origin=origin),),
    )
    return Model(spec, [files])


def _state(learner: Learner, system: HeadSystem, layout: VectorLayout, store: Store) -> HeadState:
    """What `train --init` carries on from: the labels, and the guesses by how sure they are."""
    windows, targets, _ = learner.teaching
    rows = learner.corpus.scaling(layout.split(store.vectors(windows))[1])
    classes = np.eye(targets.shape[1])[targets.argmax(axis=1)]
    sums = [Sums.empty(len(block.shares), targets.shape[1]) for block in layout.blocks]
    for each, block in zip(sums, layout.blocks, strict=True):
        each.add(rows[:, block.columns], classes, np.clip(targets.max(axis=1), 0, 1))
    return HeadState(
        learner.corpus.scaling, sums, usual_blend(layout.blocks, system.head.penalties)
    )
