"""From a dataset's clips to examples whose features are in the cache."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from statistics import median_high

from soundscene.audio import MIN_SECONDS, first_window, open_audio
from soundscene.cache import Cache
from soundscene.datasets import Clip
from soundscene.errors import AudioError, DatasetError
from soundscene.examples.example import Example
from soundscene.examples.features import Feature, store_features, stored_examples
from soundscene.parallel import ALL_CORES, Workers
from soundscene.progress import progress

log = logging.getLogger(__name__)

LONGEST_DEFAULT_WINDOW_SECONDS = 10.0
CLIPS_MEASURED = 25
FAULTS_SHOWN = 20
CLIPS_WORTH_A_FIRST_LOOK = 1000


def usual_window(clips: Sequence[Clip]) -> float:
    """The clips' median length in seconds, up to ten."""
    lengths = []
    ordered = sorted(clips, key=lambda clip: (clip.name, clip.start))
    for clip in ordered[:: max(1, len(ordered) // CLIPS_MEASURED)]:
        with suppress(AudioError):
            lengths.append(_first_window_seconds(clip))
    return max(MIN_SECONDS, round(median_high(lengths or [LONGEST_DEFAULT_WINDOW_SECONDS]), 2))


def prepare(
    clips: Sequence[Clip],
    window_seconds: float,
    features: Iterable[Feature],
    *,
    skip_unreadable: bool = False,
    workers: Workers = ALL_CORES,
) -> list[Example]:
    """The windows of `clips` that hold sound. Each file is decoded once for all the features.

    They are sorted by class and sound: the order of a table's rows must not change a model.
    """
    if len(clips) >= CLIPS_WORTH_A_FIRST_LOOK and not skip_unreadable:
        paths = dict.fromkeys(clip.path for clip in clips)
        if faults := list(filter(None, workers.on(None).map(_first_look, paths))):
            raise _unreadable(faults)

    job = partial(_prepare_clip, Cache(), window_seconds, list(dict.fromkeys(features)))
    examples, faults, silent = [], [], 0
    with progress("Features", len(clips)) as advance:
        for result in workers.map(job, clips):
            advance()
            if isinstance(result, str):
                faults.append(result)
                continue
            windows, warning = result
            examples += windows
            silent += not windows
            if warning:
                log.warning("%s", warning)
    if faults and (not skip_unreadable or len(faults) == len(clips)):
        raise _unreadable(faults, all_of_them=len(faults) == len(clips))
    for fault in faults:
        log.warning("Skipped: %s", fault)
    if silent:
        log.warning("Left out %d silent clips.", silent)
    return sorted(examples, key=lambda example: (example.clip.label, example.sound))


def _first_window_seconds(clip: Clip) -> float:
    longest = LONGEST_DEFAULT_WINDOW_SECONDS
    listing = stored_examples(Cache(), clip, longest)
    stored = listing[0][0] if listing and listing[0] else None
    window = stored or first_window(clip.path, longest, start=clip.start, end=clip.end)
    return window.end - window.start


def _first_look(path: str) -> str | None:
    """Most bad files fail on opening, which takes a fraction of the time that features do."""
    try:
        with open_audio(path):
            return None
    except AudioError as error:
        return str(error)


def _prepare_clip(
    cache: Cache, window_seconds: float, features: Sequence[Feature], clip: Clip
) -> tuple[list[Example], str | None] | str:
    try:
        return store_features(cache, clip, window_seconds, features)
    except AudioError as error:
        return str(error)


def _unreadable(faults: Sequence[str], *, all_of_them: bool = False) -> DatasetError:
    if all_of_them:
        return DatasetError(f"None of the {len(faults)} clips can be used. The first: {faults[0]}")
    lines = [f"  {fault}" for fault in faults[:FAULTS_SHOWN]]
    if len(faults) > FAULTS_SHOWN:
        lines.append(f"  and {len(faults) - FAULTS_SHOWN} more; `soundscene check` lists them all.")
    return DatasetError(
        f"{len(faults)} of the clips cannot be used:\n" + "\n".join(lines) + "\n"
        "Mend or remove them, or pass --skip-unreadable."
    )
