"""What a system needs of each window, and how long the windows are."""

from collections.abc import Sequence

from soundscene.audio import MIN_SECONDS
from soundscene.datasets import Clip
from soundscene.encoders import Encoder, load_encoder
from soundscene.evaluation.tuning import features_of
from soundscene.examples import Feature, prepare, usual_window
from soundscene.features import Samples
from soundscene.model import Model
from soundscene.systems import Ensemble, HeadSystem, NetworkSystem, System, members_of
from soundscene.training.heads.graph import encoder_of
from soundscene.training.processes import check_torch


def features_for(
    system: System, seed: int, init: Model | None = None, teacher: Model | None = None
) -> list[Feature]:
    """The system's own, and then the teacher's. This is where encoders are downloaded."""
    if isinstance(system, NetworkSystem):
        own = [Feature(system.front_end.input)]
    else:
        assert isinstance(system, HeadSystem)
        encoders = [encoder_of(init)] if init else map(load_encoder, system.head.encoders)
        own = [Feature(encoder, system.head.variants, seed) for encoder in encoders]
    return own + (features_of(teacher) if teacher else [])


def window_for(
    systems: Sequence[System],
    features: Sequence[Sequence[Feature]],
    clips: Sequence[Clip],
    init: Model | None = None,
) -> float:
    """As the systems set it, or `init` has it, or an encoder fixes it, or the clips are."""
    if chosen := [s.front_end.window_seconds for s in systems if s.front_end.window_seconds]:
        return max(chosen)
    if init:
        return init.window_seconds
    encoders = (f.source for each in features for f in each if isinstance(f.source, Encoder))
    inputs = (kind for encoder in encoders for kind in encoder.inputs.values())
    fixed = [i.length / i.sample_rate for i in inputs if isinstance(i, Samples) and i.length]
    return max(MIN_SECONDS, min([usual_window(clips), *fixed]))


def prepare_features(
    clips: Sequence[Clip],
    systems: Sequence[System | Ensemble],
    *,
    skip_unreadable: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Fill the cache for several systems at once: they share the decoding, STFTs and HPSS."""
    members = [member for system in systems for member in members_of(system)]
    check_torch(members)
    features = [features_for(member, seed=0) for member in members]
    prepare(
        clips,
        window_for(members, features, clips),
        (feature for each in features for feature in each),
        skip_unreadable=skip_unreadable,
        threads=threads,
        scheduler=scheduler,
    )
