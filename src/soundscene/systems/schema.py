"""What a system file may say. The defaults are a plain log-mel CNN recipe."""

from dataclasses import MISSING, fields
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny, create_model, model_validator

from soundscene.audio import MIN_SECONDS
from soundscene.features import Plane, Planes
from soundscene.features.plane import Part, View

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Fusion = Literal["mean", "geometric"]

MAX_WINDOW_SECONDS = 120


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Windowing(Settings):
    # Left out, it is the length of the training clips, up to ten seconds.
    window_seconds: Annotated[float, Field(ge=MIN_SECONDS, le=MAX_WINDOW_SECONDS)] | None = None


# `FrontEnd` has its own form of the first four. The others are for encoders and for `adapt`.
_NOT_SETTINGS = {"view", "part", "gain", "window_length", "pre_emphasis", "equaliser_db"}
_PLANE_SETTINGS: dict[str, Any] = {
    each.name: (each.type, ... if each.default is MISSING else each.default)
    for each in fields(Plane)
    if each.name not in _NOT_SETTINGS
}
_PlaneSettings: Any = create_model("PlaneSettings", __base__=Windowing, **_PLANE_SETTINGS)


class FrontEnd(_PlaneSettings):  # type: ignore[misc]
    """The log-mel planes that a network sees: a `Plane`'s settings, for each view and part."""

    views: tuple[View, ...] = Field(default=("mono",), min_length=1)
    parts: tuple[Part, ...] = Field(default=("full",), min_length=1)
    gain: Literal["none", "peak"] = "none"
    win_length: Annotated[int, Field(ge=2)] | None = None  # left out, it is n_fft
    skip_mutes: bool = False

    @model_validator(mode="after")
    def _window_fits(self) -> Self:
        if self.win_length and self.win_length > self.n_fft:
            raise ValueError(f"a win_length of {self.win_length} does not fit into n_fft")
        return self

    @property
    def input(self) -> Planes:
        """In the network's order: the whole views first, then the parts of each view."""
        shared = self.model_dump(include={*_PLANE_SETTINGS, "gain"})
        if self.win_length and self.win_length < self.n_fft:
            # A periodic window is a symmetric one of one sample more.
            shared["window_length"] = self.win_length + 1
        planes = [Plane(view=v, part=p, **shared) for v in self.views for p in self.parts]
        planes.sort(key=lambda plane: plane.part != "full")
        return Planes(tuple(planes), self.skip_mutes)


class Network(Settings):
    name: str  # a built-in network, or package.module:function
    standardise: bool = False
    deltas: bool = False
    options: dict[str, Any] = {}  # keyword arguments of the network's function


class Augmentation(Settings):
    crop_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    crop_seconds: Positive | None = None  # takes the place of crop_share
    mixup_alpha: NonNegative = 0.0
    mixup_per_example: bool = False
    device_share: Share = 0.0  # of the crops that pass through a made-up device
    variants: Annotated[int, Field(ge=1, le=64)] = 10  # made-up devices for each window
    gain_db: Annotated[float, Field(ge=0, le=60)] = 0.0  # every crop's gain is within ± this
    roll_seconds: NonNegative = 0.0  # every crop is rolled in time, within ± this
    mask_bands: Annotated[int, Field(ge=0)] = 0  # the widest that a crop's one mask can be
    mask_seconds: NonNegative = 0.0  # the same, in time
    mixstyle_share: Share = 0.0  # of the batches that get Freq-MixStyle
    mixstyle_alpha: Positive = 0.3
    name: str | None = None  # the user's own, as package.module:function
    options: dict[str, Any] = {}  # its keyword arguments


class Teaching(Settings):
    teacher_share: Share = 0.9  # of the loss, when there is a teacher
    teacher_temperature: Positive = 2.0


class Training(Teaching):
    epochs: Count | None = None  # left out, it follows from epochs_for_one_hour
    epochs_for_one_hour: Positive = 50
    batch_size: Count = 32
    learning_rate: Positive = 1e-3
    weight_decay: NonNegative = 0.0
    schedule: Literal["plateau", "sigmoid", "one_cycle", "cosine"] = "one_cycle"
    warm_up_steps: Count = 2000  # for cosine; never more than a tenth of all steps
    slow_down_after: Count = 5  # epochs without a better validation loss, for plateau
    stop_after: Count | None = None
    keep: Literal["best_loss", "best_accuracy", "last"] = "last"
    balance_classes: bool = False
    validation_share: Annotated[float, Field(ge=0, lt=1)] = 0.15
    validation_by: Literal["location", "clip"] = "location"
    usual_temperature: Positive = 1.0  # what calibration expects, before it sees held-out clips
    retrain: bool = False  # whether --train-on defaults to train+validation


class OwnEncoder(Settings):
    file: str  # ONNX, from samples to vectors; beside the system file, unless absolute
    sample_rate: int
    output: str | None = None  # the first, if left out


class Head(Settings):
    encoders: tuple[str | OwnEncoder, ...] = Field(min_length=1)
    variants: Annotated[int, Field(ge=0, le=64)] = 5  # made-up devices for each window
    variant_share: Annotated[float, Field(ge=0, lt=1)] = 0.2  # of the loss
    penalties: tuple[Annotated[float, Field(ge=1e-3)], ...] = Field(
        default=(0.012, 0.12), min_length=1
    )


class Published(Settings):
    dataset: str
    accuracy: Share


class Described(Settings):
    name: str
    description: str = ""
    parameters: int | None = None  # with the classes of the published dataset, else with ten
    published: Published | None = None


class System(Described):
    """How one member is made."""

    front_end: Windowing = Windowing()
    training: Teaching = Teaching()

    @property
    def recipe(self) -> dict[str, Any]:
        """All that decides what training gives."""
        return self.model_dump(mode="json", exclude=set(Described.model_fields))

    @property
    def own_code(self) -> list[str]:
        """The user's functions that it names, as package.module:function."""
        return []


class HeadSystem(System):
    """Frozen encoders, and a linear head that is fitted without PyTorch."""

    head: Head

    @property
    def recipe(self) -> dict[str, Any]:
        """It goes into the model, so it names an encoder's file without the user's folders."""
        recipe = super().recipe
        for own in (each for each in recipe["head"]["encoders"] if isinstance(each, dict)):
            own["file"] = PurePath(own["file"]).name
        return recipe


class NetworkSystem(System):
    """One network with its front end and its training recipe."""

    front_end: FrontEnd
    network: Network
    augmentation: Augmentation = Augmentation()
    training: Training = Training()

    @model_validator(mode="after")
    def _planes_can_be_made(self) -> Self:
        whole = [plane for plane in self.front_end.input.planes if plane.part == "full"]
        if self.network.deltas and not whole:
            raise ValueError('network.deltas needs "full" among front_end.parts')
        return self

    @property
    def own_code(self) -> list[str]:
        return [
            name for name in (self.network.name, self.augmentation.name) if name and ":" in name
        ]


class Ensemble(Described):
    """Several systems, their weights and the rule that fuses them."""

    fusion: Fusion = "mean"
    members: tuple[SerializeAsAny[System], ...] = Field(min_length=1)
    weights: tuple[Positive, ...]

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        if len(self.weights) != len(self.members):
            raise ValueError(f"{len(self.members)} members need as many weights")
        return self


def members_of(system: System | Ensemble) -> tuple[System, ...]:
    return system.members if isinstance(system, Ensemble) else (system,)
