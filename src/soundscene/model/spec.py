"""What `model.json` holds."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from soundscene.audio import MIN_SECONDS
from soundscene.features import Plane
from soundscene.systems.schema import MAX_WINDOW_SECONDS, Fusion, Positive

FORMAT_VERSION = 1

Role = Literal["network", "weights", "familiarity", "heard"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class StoredFile(Record):
    name: str
    digest: str  # XXH3-128 of its bytes


class Epoch(Record):
    learning_rate: float
    loss: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None


class Origin(Record):
    """How one member was trained."""

    # A plain table, so that a model opens whatever becomes of the system schema.
    system: dict[str, Any]
    seed: int
    fingerprint: str  # of all that decides the weights: data, recipe, seed and starting point
    data_fingerprint: str
    trained_on: Literal["train", "train+validation", "all"]
    clips: int
    devices: tuple[str, ...]  # the recording devices that the training clips name
    history: tuple[Epoch, ...]
    validated_history: tuple[Epoch, ...] = ()  # of the run before it, if this is a retraining
    kept_epoch: int  # counted from 1
    seconds: float
    versions: dict[str, str]


class Member(Record):
    """One network of a model."""

    name: str
    planes: tuple[Plane, ...] = Field(min_length=1)
    weight: Positive = 1.0
    parameters: int
    precision: Literal["float32", "int8"] = "float32"
    files: dict[Role, StoredFile] = {}
    origin: Origin


class Calibration(Record):
    """What held-out clips showed, and the two numbers set from them."""

    temperature: Positive
    unfamiliar_above: float  # the members' weighted mean of `Familiarity.novelty`
    clips: int = 0  # none, if it was taken over from the model that training started from
    accuracy: float | None = None
    log_loss: float | None = None


class ModelSpec(Record):
    format_version: int = FORMAT_VERSION
    system: str
    fingerprint: str | None = None  # of the training run that wrote it
    classes: tuple[str, ...] = Field(min_length=2)
    window_seconds: Annotated[float, Field(ge=MIN_SECONDS, le=MAX_WINDOW_SECONDS)]
    fusion: Fusion = "mean"
    calibration: Calibration | None = None
    members: tuple[Member, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _classes_differ(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        return self
