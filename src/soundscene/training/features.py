"""What a system needs of each window, and how long the windows are."""

from collections.abc import Sequence
from dataclasses import replace

from soundscene.audio import MIN_SECONDS
from soundscene.cache import cache_key
from soundscene.datasets import Clip
from soundscene.encoders import Encoder, load_encoder
from soundscene.examples import Feature, prepare, usual_window
from soundscene.features import Planes, Samples
from soundscene.features.equaliser import equalised
from soundscene.model import Model
from soundscene.parallel import ALL_CORES, Workers
from soundscene.systems import Ensemble, HeadSystem, NetworkSystem, System, members_of
from soundscene.training.heads.graph import encoder_of, joined_inputs
from soundscene.training.processes import check_torch

# Beyond this many clips, each has half the made-up devices, and again at four times as many.
CLIPS_WITH_ALL_VARIANTS = 1000


def features_for(system: System, seed: int, clips: int, init: Model | None = None) -> list[Feature]:
    """For a dataset of so many `clips`. This is where encoders are downloaded."""
    if isinstance(system, HeadSystem):
        encoders = [_encoder_of(init)] if init else list(map(load_encoder, system.head.encoders))
        joined_inputs(encoders)  # A clash must not wait for the features.
        return [Feature(encoder, system.head.variants, seed) for encoder in encoders]
    assert isinstance(system, NetworkSystem)
    planes, settings = system.front_end.input, system.augmentation
    # What goes on from an adapted model is for the same device.
    if init and isinstance(own := init.inputs[0], Planes) and equalised(own, None) == planes:
        planes = own
    if not settings.device_share:
        return [Feature(planes)]
    # A large dataset has many devices even so, and all of its planes must fit into the cache.
    halvings = (clips > CLIPS_WITH_ALL_VARIANTS) + (clips > 4 * CLIPS_WITH_ALL_VARIANTS)
    return [Feature(planes, max(1, settings.variants >> halvings), seed)]


def _encoder_of(model: Model) -> Encoder:
    """`adapt` changes the inputs and not the graph, and the cache must tell the two apart."""
    encoder = encoder_of(model)
    return replace(encoder, digest=cache_key(encoder.digest, encoder.inputs))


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
    workers: Workers = ALL_CORES,
) -> None:
    """Fill the cache for several systems at once: they share the decoding, STFTs and HPSS."""
    members = [member for system in systems for member in members_of(system)]
    check_torch(members)
    features = [features_for(member, 0, len(clips)) for member in members]
    prepare(
        clips,
        window_for(members, features, clips),
        (feature for each in features for feature in each),
        skip_unreadable=skip_unreadable,
        workers=workers,
    )
