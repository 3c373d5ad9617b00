"""Everything that decides one network's weights, and its fingerprint."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from xxhash import xxh3_128_hexdigest

from soundscene.datasets import Clip, validation_split
from soundscene.model import Model
from soundscene.model.spec import Calibration, Origin
from soundscene.systems import System
from soundscene.training.cache import Example

TrainOn = Literal["train", "train+validation", "all"]


@dataclass(frozen=True)
class Job:
    system: System
    classes: tuple[str, ...]
    window_seconds: float
    seed: int
    training: Sequence[Example]
    validation: Sequence[Example] = ()
    init: Model | None = None
    teacher: Model | None = None
    trained_on: TrainOn = "train"
    validated: Origin | None = None  # the run whose schedule a retraining follows

    def with_validation(self) -> "Job":
        """The same job, with the system's share of the examples held out."""
        settings, clips = self.system.training, clips_of(self.training)
        _, held_out = validation_split(
            clips,
            share=settings.validation_share,
            seed=self.seed,
            by_location=settings.validation_by == "location",
        )
        if self.init:
            unheard = self.init.heard.trained.strangers(held_out, clips)
            # Too few to calibrate on: the starting point's own calibration will serve better.
            too_few = self.inherited_calibration and len(unheard) < len(held_out) / 2
            held_out = [] if too_few else unheard
        # A place that has a copy of a training clip is not held out from anything.
        validation = set(held_out)
        trained = {e.sound for e in self.training if e.clip not in validation}
        copied = {
            e.clip.place for e in self.training if e.clip in validation and e.sound in trained
        }
        validation = {clip for clip in validation if clip.place not in copied}
        return replace(
            self,
            training=[example for example in self.training if example.clip not in validation],
            validation=[example for example in self.training if example.clip in validation],
        )

    @property
    def inherited_calibration(self) -> Calibration | None:
        """The starting point's, if it knew every class."""
        before = (
            self.init and set(self.classes) <= set(self.init.classes) and self.init.spec.calibration
        )
        if not before:
            return None
        return Calibration(temperature=before.temperature, unfamiliar_above=before.unfamiliar_above)

    @cached_property
    def data_fingerprint(self) -> str:
        sides = (self.training, self.validation)
        return fingerprint([[(e.sound, e.clip.label) for e in side] for side in sides])

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            version("soundscene"),
            self.data_fingerprint,
            self.system.recipe,
            _own_code(self.system.network.name),
            self.classes,
            self.window_seconds,
            self.seed,
            [model and model.identity for model in (self.init, self.teacher)],
            self.trained_on,
        )


def fingerprint(*parts: object) -> str:
    return xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())


def clips_of(examples: Iterable[Example]) -> list[Clip]:
    return list(dict.fromkeys(example.clip for example in examples))


def _own_code(network: str) -> str | None:
    """A digest of the module that holds a user's own network: editing it is a change of recipe."""
    module, colon, _ = network.partition(":")
    spec = find_spec(module) if colon else None
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    return xxh3_128_hexdigest(Path(spec.origin).read_bytes())
