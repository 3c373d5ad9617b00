"""What `model.json` holds."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from soundscene.audio import MIN_SECONDS
from soundscene.features import Input
from soundscene.systems.schema import MAX_WINDOW_SECONDS, Fusion, NonNegative, Positive

FORMAT_VERSION = 2

Role = Literal["network", "weights", "familiarity", "provenance", "licence", "spectra"]
TrainOn = Literal["train", "train+validation", "all"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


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
    trained_on: TrainOn
    clips: int
    devices: tuple[str, ...]  # the recording devices that the training clips name
    bandwidth_hz: float | None = None  # all but a twentieth of the training windows reach this high
    history: tuple[Epoch, ...] = ()  # a head has no epochs
    validated_history: tuple[Epoch, ...] = ()  # of the run before it, if this is a retraining
    kept_epoch: int | None = None  # counted from 1
    seconds: float
    versions: dict[str, str]


class Member(Record):
    """One graph of a model: a trained network, or encoders with a head."""

    name: str
    inputs: dict[str, Input] = Field(min_length=1)  # by their names in the graph
    weight: Positive = 1.0
    parameters: int
    precision: Literal["float32", "float16", "int8"] = "float32"
    adapted_seconds: NonNegative = 0.0  # of a device's audio, if `adapt` has fitted it to one
    files: dict[Role, StoredFile] = {}
    origin: Origin

    @property
    def is_head(self) -> bool:
        return "head" in self.origin.system


class Calibration(Record):
    """What held-out clips showed, and the numbers set from them."""

    temperature: Positive
    unfamiliar_above: float  # the members' weighted mean of `Familiarity.novelty`
    # The temperature is multiplied by 1 + doubt × (novelty − usual_novelty), where that is above.
    usual_novelty: float = 0.0
    doubt: NonNegative = 0.0
    shortness_power: NonNegative = 0.0  # … and by (window / a shorter clip's length) to this power.
    clips: int = 0  # none, if the numbers are cautious ones or were taken over from other models
    accuracy: float | None = None
    log_loss: float | None = None


class ModelSpec(Record):
    format_version: Annotated[int, Field(ge=FORMAT_VERSION)] = FORMAT_VERSION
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
