"""What the user asked to train, checked before any long work."""

from dataclasses import dataclass
from pathlib import Path

from soundscene.datasets import Clip
from soundscene.errors import DatasetError, UsageError
from soundscene.model import Model
from soundscene.systems import Ensemble, Fusion, System, members_of
from soundscene.training.job import TrainOn


@dataclass(frozen=True)
class Order:
    system: System | Ensemble
    out: Path
    training_side: list[Clip]  # what validation is drawn from
    clips: list[Clip]  # what the last training sees; more only for train_on="all"
    seed: int
    train_on: TrainOn
    init: Model | None
    teacher: Model | None
    skip_unreadable: bool
    threads: int | None
    scheduler: str | None
    overwrite: bool
    keep_finished: bool

    def __post_init__(self) -> None:
        if self.train_on not in ("train", "train+validation", "all"):
            raise UsageError(f"--train-on is train, train+validation or all, not {self.train_on}.")
        if not 0 <= self.seed < 2**63:
            raise UsageError(f"The seed must be a whole number from 0 up, not {self.seed}.")
        classes = sorted({clip.label for clip in self.training_side})
        if len(classes) < 2:
            raise DatasetError(
                f"Training needs two classes or more, but the training clips have only "
                f"{', '.join(classes) or 'none'}. Add recordings of another scene."
            )
        if self.init and (len(self.init.spec.members) > 1 or len(self.members) > 1):
            raise UsageError("--init starts one network from another. For ensembles use --teacher.")
        labels = {clip.label for clip in self.clips}
        if self.teacher and (unknown := sorted(labels - set(self.teacher.classes))):
            raise UsageError(
                f"The teacher does not know {', '.join(unknown)}. Train it on these classes first."
            )

    @property
    def members(self) -> tuple[System, ...]:
        return members_of(self.system)

    @property
    def weights(self) -> tuple[float, ...]:
        return self.system.weights if isinstance(self.system, Ensemble) else (1.0,)

    @property
    def fusion(self) -> Fusion:
        return self.system.fusion if isinstance(self.system, Ensemble) else "mean"
