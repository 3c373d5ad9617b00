"""Learn from an earlier model: start from its weights, or follow its scores."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import load as load_tensors
from torch import Tensor

from soundscene.errors import UsageError
from soundscene.evaluation.hearing import hear_clips
from soundscene.model import Model
from soundscene.model.fusion import soften
from soundscene.systems import System
from soundscene.training.cache import Example
from soundscene.training.networks import Classifier, build_network


def start_from(network: Classifier, system: System, classes: Sequence[str], earlier: Model) -> None:
    """Copy `earlier`'s weights. A class that it knows keeps its own; a new one starts afresh."""
    before, state = load_tensors(earlier.files[0]["weights"]), network.state_dict()
    # What changes shape with one class more has a row for each class.
    wider = build_network(system, len(classes) + 1).state_dict()
    rows = [row for row, name in enumerate(classes) if name in earlier.classes]
    earlier_rows = [earlier.classes.index(classes[row]) for row in rows]
    for name, values in state.items():
        by_class = values.shape != wider[name].shape
        shape = (len(earlier.classes), *values.shape[1:]) if by_class else values.shape
        if name not in before or before[name].shape != shape:
            raise UsageError(
                f"{earlier.folder} has another network or front end than {system.name}, so "
                "--init cannot start from it. Leave out --system, or use --teacher."
            )
        if by_class:
            values[rows] = before[name][earlier_rows]
        else:
            values.copy_(before[name])


def teacher_targets(
    teacher: Model, examples: Sequence[Example], classes: Sequence[str], temperature: float
) -> Tensor:
    """The teacher's softened probabilities for each example, as (examples, classes)."""
    columns = [teacher.classes.index(name) for name in classes]
    spans = [example.clip._replace(start=example.start, end=example.end) for example in examples]
    scores = []
    for hearing in hear_clips(teacher, spans, "Asking the teacher"):
        if hearing.error:
            raise UsageError(f"The teacher cannot hear the training clips: {hearing.error}")
        scores.append(np.mean([window.scores[columns] for window in hearing.windows], axis=0))
    return torch.from_numpy(soften(np.log(np.array(scores) + 1e-30), temperature)).float()
