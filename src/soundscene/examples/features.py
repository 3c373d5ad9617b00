"""An example's inputs or vectors: from the cache, or made and stored there."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from soundscene.audio import Window, cut_windows, file_digest, open_audio
from soundscene.audio.bandwidth import bandwidth_hz
from soundscene.audio.landmarks import find_landmarks
from soundscene.cache import Cache, cache_key
from soundscene.datasets import Clip
from soundscene.encoders import Encoder
from soundscene.examples.example import Example, packed_spectrum, sound_digest, window_of
from soundscene.features import Input, Variant, make_inputs

HEADER_BYTES = 8


class Feature(NamedTuple):
    """A network's input or an encoder's vectors: as recorded, then through made-up devices."""

    source: Input | Encoder
    variants: int = 0
    seed: int = 0  # with the window's samples, it decides the devices


def read_features(
    cache: Cache, example: Example, features: Sequence[Feature]
) -> list[list[np.ndarray]]:
    """For each feature, its 1 + `variants` arrays. A crop in time is one stretch of memory."""
    entries = [cache.get(_key(example.sound, feature)) for feature in features]
    found = [_unpacked(entry) for entry in entries if entry is not None]
    if len(found) == len(features):
        return found
    window = window_of(example)
    made = _make(cache, window, sound_digest(window), features)
    return [made[feature] for feature in features]


def store_features(
    cache: Cache, clip: Clip, window_seconds: float, features: Sequence[Feature]
) -> tuple[list[Example], str | None]:
    """The clip's examples, once their features are stored, and any warning on the file."""
    listing = stored_examples(cache, clip, window_seconds)
    if listing and all(cache.touch(_key(e.sound, f)) for e in listing[0] for f in features):
        return listing

    examples = []
    with open_audio(clip.path) as recording:
        for window in cut_windows(recording, window_seconds, start=clip.start, end=clip.end):
            if not window.silent:
                sound = sound_digest(window)
                traits = find_landmarks(window), bandwidth_hz(window), packed_spectrum(window)
                examples.append(Example(clip, window.start, window.end, sound, *traits))
                _make(
                    cache, window, sound, [f for f in features if not cache.touch(_key(sound, f))]
                )
    content = json.dumps([[e[1:] for e in examples], recording.warning]).encode()
    cache.put(_listing_key(clip, window_seconds), content)
    return examples, recording.warning


def stored_examples(
    cache: Cache, clip: Clip, window_seconds: float
) -> tuple[list[Example], str | None] | None:
    """What `store_features` gave before, if the cache still has it."""
    key = _listing_key(clip, window_seconds)
    if (listing := cache.get(key)) is None:
        return None
    cache.touch(key)
    windows, warning = json.loads(bytes(listing))
    return [Example(clip, *window) for window in windows], warning


def _listing_key(clip: Clip, window_seconds: float) -> str:
    return cache_key(file_digest(clip.path), clip.start, clip.end, window_seconds, Example._fields)


def _make(
    cache: Cache, window: Window, sound: str, features: Iterable[Feature]
) -> dict[Feature, list[np.ndarray]]:
    together = defaultdict(list)
    for feature in features:
        together[feature.variants, feature.seed].append(feature)
    made = {}
    for (count, seed), group in together.items():
        rng = np.random.default_rng([seed, int(sound, 16)])
        variants = [None, *(Variant.draw(rng) for _ in range(count))]
        wanted = (kind for feature in group for kind in _inputs_of(feature.source))
        inputs = make_inputs(window, wanted, variants)
        for feature in group:
            source = feature.source
            made[feature] = [
                source(i) if isinstance(source, Encoder) else i[source] for i in inputs
            ]
            cache.put(_key(sound, feature), _packed(made[feature]))
    return made


def _inputs_of(source: Input | Encoder) -> Iterable[Input]:
    return source.inputs.values() if isinstance(source, Encoder) else [source]


def _packed(arrays: Sequence[np.ndarray]) -> bytes:
    """The values with time as the first axis, then the shapes, then the length of those."""
    by_time = [np.moveaxis(array, -1, 0) for array in arrays]
    shapes = json.dumps([array.shape for array in by_time]).encode()
    return b"".join([*(a.tobytes() for a in by_time), shapes, len(shapes).to_bytes(HEADER_BYTES)])


def _unpacked(entry: memoryview) -> list[np.ndarray]:
    shapes = entry[-HEADER_BYTES - int.from_bytes(entry[-HEADER_BYTES:]) : -HEADER_BYTES]
    arrays, offset = [], 0
    for shape in json.loads(bytes(shapes)):
        by_time = np.ndarray(shape, np.float32, entry, offset)
        arrays.append(by_time.transpose(*range(1, len(shape)), 0))
        offset += 4 * prod(shape)
    return arrays


def _key(sound: str, feature: Feature) -> str:
    return sound + _feature_key(feature)


@lru_cache(256)
def _feature_key(feature: Feature) -> str:
    return cache_key(feature)[:16]
