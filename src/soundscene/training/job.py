"""Everything that decides one member's weights, and the member that comes of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from soundscene.datasets import validation_split
from soundscene.examples import UNLABELLED, Example, Feature, clips_of, find_copies
from soundscene.features import Input
from soundscene.features.equaliser import equaliser_of
from soundscene.model import Model
from soundscene.model.folder import MemberFiles
from soundscene.model.fusion import Floats
from soundscene.model.provenance import ClipSet, Provenance
from soundscene.model.spec import Calibration, Member, ModelSpec, Origin, TrainOn
from soundscene.model.spectra import Spectra
from soundscene.systems import System
from soundscene.training.own_code import code_digest
from soundscene.training.table_teacher import TableTeacher
from soundscene.training.teacher import taught_feature, teacher_targets


@dataclass(frozen=True)
class Job:
    system: System
    features: Sequence[Feature]
    classes: tuple[str, ...]
    window_seconds: float
    seed: int
    examples: Sequence[Example]  # what validation is drawn from
    extra: Sequence[Example]  # the rest of the dataset, for train_on="all"
    train_on: TrainOn
    init: Model | None = None
    teacher: Model | TableTeacher | None = None
    unlabelled: Sequence[Example] = ()  # for the teacher to score

    @cached_property
    def data_fingerprint(self) -> str:
        def known(example: Example) -> tuple[object, ...]:
            place = numbers.setdefault(example.clip.place, len(numbers))
            return example.sound, example.clip.label, place, example.clip.split == "validation"

        numbers: dict[object, int] = {}
        return fingerprint(list(map(known, self.examples)), list(map(known, self.extra)))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            version("soundscene"),
            self.data_fingerprint,
            self.system.recipe,
            repr(self.features),
            list(map(code_digest, self.system.own_code)),
            self.classes,
            self.window_seconds,
            self.seed,
            [model and model.identity for model in (self.init, self.teacher)],
            self.train_on,
            [example.sound for example in self.unlabelled],
        )

    @property
    def inherited_calibration(self) -> Calibration | None:
        """The starting point's, without its evidence."""
        before = self.init and self.init.spec.calibration
        without = {"clips": 0, "accuracy": None, "log_loss": None}
        return before.model_copy(update=without) if before else None

    @cached_property
    def absent_classes(self) -> list[str]:
        """Those that are kept from the starting point, and have no example here."""
        return sorted(set(self.classes) - {e.clip.label for e in (*self.examples, *self.extra)})

    def hold_out(
        self, share: float, *, by_location: bool = True
    ) -> tuple[list[Example], list[Example]]:
        """The examples to train on, and to validate on: the dataset's own split, else `share`."""
        clips = clips_of(self.examples)
        drawn = set(
            validation_split(clips, share=share, seed=self.seed, by_location=by_location)[1]
        )
        held_out = [example for example in self.examples if example.clip in drawn]
        if self.init:
            unseen = self.init.provenance.trained.unseen_examples(held_out)
            # Too few to calibrate on: the starting point's own calibration will serve better.
            too_few = self.inherited_calibration and len(unseen) < len(held_out) / 2
            held_out = [] if too_few else unseen
        # A place that has a copy of a training clip is not held out from anything.
        while True:
            validation = {example.clip for example in held_out}
            training = [example for example in self.examples if example.clip not in validation]
            copied = {original.clip.place for original, _ in find_copies(held_out, training)}
            if not copied:
                return training, held_out
            held_out = [example for example in held_out if example.clip.place not in copied]

    def labels(self, examples: Sequence[Example]) -> np.ndarray:
        """The number of each one's class, or −1 if it has no label."""
        number = {UNLABELLED: -1} | {name: index for index, name in enumerate(self.classes)}
        return np.array([number[example.clip.label] for example in examples], np.int64)

    def teacher_targets(self, examples: Sequence[Example]) -> Floats:
        """The teacher's softened probabilities for the windows as recorded: (examples, classes)."""
        return self.teacher_targets_by_variant(examples)[:, 0]

    def teacher_targets_by_variant(self, examples: Sequence[Example]) -> Floats:
        """(examples, 1 + a network's variants, classes)."""
        assert self.teacher
        student, heat = taught_feature(self.features), self.system.training.teacher_temperature
        if isinstance(self.teacher, TableTeacher):
            return self.teacher.targets(examples, heat)[:, None].repeat(1 + student.variants, 1)
        return teacher_targets(self.teacher, student, examples, self.classes, heat)

    def unlabelled_apart_from(self, held_out: Sequence[Example]) -> list[Example]:
        """The unlabelled examples that are neither from a file of `held_out` nor a copy of one."""
        if not (held_out and self.unlabelled):
            return list(self.unlabelled)
        return ClipSet.of(held_out).unseen_examples(self.unlabelled)

    def member(
        self,
        trained: Sequence[Example],
        inputs: dict[str, Input],
        parameters: int,
        files: MemberFiles,
        **origin: Any,
    ) -> Model:
        """An unsaved, uncalibrated model of the one member, with the record of how it was made."""
        clips = clips_of(trained)
        record = Provenance(trained=ClipSet.of(trained))
        devices = {clip.device for clip in clips if clip.device}
        # What an earlier model learnt from a clip, it passes on.
        for earlier in filter(None, (self.init, self.teacher)):
            record |= earlier.provenance
        bandwidths = [float(np.quantile([e.bandwidth_hz for e in trained], 0.05, method="higher"))]
        bandwidths += [self.init.spec.members[0].origin.bandwidth_hz or 0] if self.init else []
        libraries = ["onnxruntime", "numpy", "scipy" if "head" in self.system.recipe else "torch"]
        versions = {name: str(import_module(name).__version__) for name in libraries}
        made = Origin(
            system=self.system.recipe,
            seed=self.seed,
            fingerprint=self.fingerprint,
            data_fingerprint=self.data_fingerprint,
            trained_on=self.train_on,
            clips=len(clips),
            bandwidth_hz=min(filter(None, bandwidths)),
            devices=tuple(sorted(devices)),
            versions={"soundscene": version("soundscene"), **versions},
            **origin,
        )
        name = self.system.name
        member = Member(name=name, inputs=inputs, parameters=parameters, origin=made)
        spec = ModelSpec(
            system=name, classes=self.classes, window_seconds=self.window_seconds, members=(member,)
        )
        files = {**files, "provenance": record.to_bytes()}
        if spectra := self._spectra(trained, equaliser_of(inputs.values())):
            files["spectra"] = spectra.to_bytes()
        return Model(spec, [files])

    def _spectra(self, trained: Sequence[Example], equaliser_db: np.ndarray) -> Spectra | None:
        """None, if a starting point without them has classes that the data lacks."""
        spectra = Spectra.of(trained, equaliser_db)
        if before := self.init and Spectra.stored_in(self.init, 0):
            spectra |= before
        return spectra if spectra.by_class.keys() >= set(self.classes) else None


def fingerprint(*parts: object) -> str:
    return xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())
