"""The mean long-term spectrum of each class in training, which `adapt` matches a device's to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from soundscene.examples import Example
from soundscene.features.spectrum import BANDS, mean_spectrum_db
from soundscene.model.folder import damaged
from soundscene.model.model import Model
from soundscene.model.spec import Record


class ClassSpectrum(Record):
    windows: Annotated[int, Field(ge=1)]
    # None is a band above what the recordings' sample rates hold.
    levels_db: Annotated[list[float | None], Field(min_length=BANDS, max_length=BANDS)]

    @classmethod
    def of(cls, spectra_db: np.ndarray, windows: Sequence[int]) -> Self:
        """The mean of the rows, each of which stands for so many `windows`."""
        mean = mean_spectrum_db(spectra_db, np.array(windows)).round(2).tolist()
        return cls(windows=sum(windows), levels_db=[None if np.isnan(x) else x for x in mean])


class Spectra(Record):
    by_class: Annotated[dict[str, ClassSpectrum], Field(min_length=1)]

    @classmethod
    def of(cls, examples: Iterable[Example], equaliser_db: np.ndarray | float = 0.0) -> Self:
        """Of those that have a label, as they sound through the equaliser."""
        rows = defaultdict(list)
        for example in (example for example in examples if example.clip.label):
            rows[example.clip.label].append(example.spectrum_db + equaliser_db)
        means = {name: ClassSpectrum.of(np.array(r), [1] * len(r)) for name, r in rows.items()}
        return cls(by_class=means)

    @classmethod
    def stored_in(cls, model: Model, member: int) -> Self | None:
        """None for a model of format 1, and for one that was not trained on recordings."""
        if "spectra" not in model.files[member]:
            return None
        try:
            return cls.model_validate_json(model.files[member]["spectra"])
        except ValueError as error:
            raise damaged(model.folder, "its training spectra cannot be understood") from error

    def __or__(self, other: "Spectra") -> "Spectra":
        merged = self.by_class | other.by_class
        for name in self.by_class.keys() & other.by_class.keys():
            both = self.by_class[name], other.by_class[name]
            levels = np.array([each.levels_db for each in both], float)
            merged[name] = ClassSpectrum.of(levels, [each.windows for each in both])
        return Spectra(by_class=merged)

    def levels_db(self, classes: Sequence[str]) -> np.ndarray:
        """(classes, bands), with NaN for what is not known."""
        known = {name: each.levels_db for name, each in self.by_class.items()}
        return np.array([known.get(name, [None] * BANDS) for name in classes], float)

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()
