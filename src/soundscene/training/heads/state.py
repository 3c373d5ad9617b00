"""What a head keeps of its training data: enough to fit it again with more (`--init`)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from safetensors.numpy import load, save
from scipy.linalg import lapack

from soundscene.model import Model
from soundscene.model.folder import damaged
from soundscene.training.heads.ridge import Scaling, Sums


@dataclass(frozen=True)
class HeadState:
    scaling: Scaling
    sums: Sequence[Sums]  # by block, with a target for each class
    blend: np.ndarray  # (blocks, penalties): what each regression's scores are multiplied by
    # By the digest of its sound, the number of the class that each window in the sums last had.
    labels: Mapping[str, int] = field(default_factory=dict)

    @property
    def weight(self) -> float:
        """Of all the rows: about the number of windows."""
        return float(self.sums[0].products[-1, -1])

    def to_bytes(self) -> bytes:
        arrays = {**self.scaling._asdict(), "blend": self.blend}
        if self.labels:
            rows = [(int(sound, 16), label) for sound, label in self.labels.items()]
            arrays["labels"] = np.array(rows, np.uint64)
        for number, block in enumerate(self.sums):
            arrays[f"{number}.products"] = lapack.strttp(block.products)[0]
            arrays[f"{number}.with_targets"] = block.with_targets
        return save({name: np.ascontiguousarray(values) for name, values in arrays.items()})

    @classmethod
    def of(cls, model: Model, classes: Sequence[str]) -> Self:
        """That of `model`, with its targets rearranged for `classes`."""
        arrays = load(model.files[0]["weights"])
        if arrays["0.with_targets"].shape[1] != len(model.classes):
            raise damaged(model.folder, "its head has other classes than model.json")
        rearranged = np.equal.outer(model.classes, classes).astype(np.float32)
        sums = []
        for number in range(len(arrays["blend"])):
            with_targets = arrays[f"{number}.with_targets"]
            products = lapack.stpttr(len(with_targets), arrays[f"{number}.products"])[0]
            sums.append(Sums(products, with_targets @ rearranged))
        numbers = {old: classes.index(c) for old, c in enumerate(model.classes) if c in classes}
        rows = arrays.get("labels", np.empty(0)).tolist()
        labels = {f"{sound:016x}": numbers[label] for sound, label in rows if label in numbers}
        return cls(Scaling(arrays["mean"], arrays["scale"]), sums, arrays["blend"], labels)
