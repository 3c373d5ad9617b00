"""A model with no training: a TOML file says which of the encoder's tags speak for each scene."""

import tomllib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from xxhash import xxh3_128_hexdigest

from soundscene.datasets.labels import label_key
from soundscene.encoders import EMBEDDING, TAGS, Encoder, load_encoder
from soundscene.errors import ModelError, suggestion
from soundscene.graphs.builder import Builder
from soundscene.graphs.editing import read_graph
from soundscene.model.building import finished_graph
from soundscene.model.familiarity import SMALLEST_DISTANCE, Familiarity
from soundscene.model.folder import MemberFiles
from soundscene.model.provenance import Provenance
from soundscene.model.spec import Calibration, Member, ModelSpec, Origin
from soundscene.model.tags import BROAD_TAGS

ENCODER = "mn04"
WINDOW_SECONDS = 10.0
SIDES = {"for": 1, "against": -1}
# A tag's evidence is the root of its probability, less this: a long list must not win by length.
FAINTEST = 0.05
SHARPNESS, MOST_SUPPORT = 2.0, 2.5
LEAST_SUPPORT = 0.35  # for a sound to fit a scene, even if nothing else is heard

Rules = dict[str, dict[str, list[str]]]


def from_rules(path: Path) -> tuple[ModelSpec, list[MemberFiles]]:
    rules = _read_rules(path)
    encoder = load_encoder(ENCODER, with_tags=True)
    names = encoder.tag_names
    graph, parameters = _graph(encoder, _votes(path, rules, names), names)
    digest = xxh3_128_hexdigest(repr(rules).encode())
    origin = Origin(
        system={"head": {"encoders": [ENCODER]}, "rules": rules},
        seed=0,
        fingerprint=digest,
        data_fingerprint=digest,
        trained_on="train",
        clips=0,
        devices=(),
        bandwidth_hz=15_000,
        seconds=0,
        versions={"soundscene": version("soundscene")},
    )
    member = Member(
        name=path.stem, inputs=dict(encoder.inputs), parameters=parameters, origin=origin
    )
    # The embedding's last number is the misfit, and the one that novelty is judged by.
    width = encoder.widths[0] + 1
    scale, zero = np.zeros(width, np.float32), np.zeros((), np.float32)
    scale[-1] = width**0.5
    familiarity = Familiarity(scale, np.zeros((1, width), np.float32), usual=zero, tail=zero)
    usual, limit = np.log(np.square([0.35, 0.5]) + SMALLEST_DISTANCE).tolist()
    spec = ModelSpec(
        system=path.stem,
        classes=tuple(rules),
        window_seconds=WINDOW_SECONDS,
        calibration=Calibration(
            temperature=1, unfamiliar_above=limit, usual_novelty=usual, doubt=1
        ),
        members=(member,),
    )
    files: MemberFiles = {
        "network": graph,
        "familiarity": familiarity.to_bytes(),
        "provenance": Provenance().to_bytes(),
        "licence": encoder.licence.encode(),
    }
    return spec, [files]


def _read_rules(path: Path) -> Rules:
    try:
        rules = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ModelError(f"{path} is not valid TOML: {error}.") from error
    for scene, sides in rules.items():
        if not (isinstance(sides, dict) and scene.strip() and sides.get("for")):
            raise ModelError(
                f"{path}: {scene!r} is not a scene with tags. Write each as [harbour], and under "
                'it for = ["Ship", "Foghorn"]. A system file must be trained first.'
            )
        for side, tags in sides.items():
            if side not in SIDES:
                raise ModelError(f"{path}: {scene} has no key {side}. {suggestion(side, SIDES)}")
            if not (isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)):
                raise ModelError(f'{path}: {scene}.{side} must be a list, as in ["Ship"].')
    if len(rules) < 2:
        raise ModelError(f"{path} needs two scenes or more. Add one for what else you may hear.")
    if len(set(map(label_key, rules))) < len(rules):
        raise ModelError(f"{path} has a scene twice, in two spellings. Join them.")
    return dict(sorted(rules.items()))


def _votes(path: Path, rules: Rules, names: Sequence[str]) -> np.ndarray:
    """(tags, scenes) of 1, 0 and −1. A tag also goes by what stands before its first comma."""
    numbers = {name.partition(",")[0].casefold(): at for at, name in enumerate(names)}
    numbers |= {name.casefold(): at for at, name in enumerate(names)}
    for vague in ("inside", "outside"):
        numbers.pop(vague, None)
    votes = np.zeros((len(names), len(rules)), np.float32)
    for column, (scene, sides) in enumerate(rules.items()):
        for side, tag in ((side, tag) for side, tags in sides.items() for tag in tags):
            if (row := numbers.get(tag.strip().casefold())) is None:
                near = [name for name in names if tag.strip().casefold() in name.casefold()]
                hint = suggestion(tag, near[:8] or names)
                hint = hint if near or hint.endswith("?") else "`soundscene tags` lists them."
                raise ModelError(f"{path}: {scene} names {tag!r}, which is not a tag. {hint}")
            if votes[row, column] == -SIDES[side]:
                raise ModelError(f"{path}: {tag!r} is both for and against {scene}. Keep one.")
            votes[row, column] = SIDES[side]
    return votes


def _graph(encoder: Encoder, votes: np.ndarray, names: Sequence[str]) -> tuple[bytes, int]:
    inner = read_graph(encoder.graph, encoder.name)
    g = Builder("rules", [inner])
    g.graph.input.extend(inner.graph.input)
    outputs = g.include(inner, f"1.{encoder.name}/", {name: name for name in encoder.inputs})
    evidence = g.Relu(g.Sub(g.Mul(outputs[TAGS], outputs[TAGS]), FAINTEST))
    support = g.Gemm(evidence, votes, np.zeros(votes.shape[1]))
    g.output("logits", g.Mul(g.Min(support, MOST_SUPPORT), SHARPNESS), [1, votes.shape[1]])

    # A sound fits no scene if a tag that none of them names outweighs the best one's support.
    unnamed = ~votes.any(axis=1) & ~np.isin(names, BROAD_TAGS)
    other = g.Max(g.ReduceMax(g.Mul(evidence, unnamed.astype(float)), axes=[1]), LEAST_SUPPORT)
    misfit = g.Div(other, g.Add(other, g.Relu(g.ReduceMax(support, axes=[1]))))
    g.output(EMBEDDING, g.Concat(outputs[EMBEDDING], misfit, axis=1), [1, encoder.widths[0] + 1])
    g.output(TAGS, outputs[TAGS], [1, len(names)])
    return finished_graph(g, names, constants=len(names))
