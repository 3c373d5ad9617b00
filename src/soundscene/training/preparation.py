"""From a dataset's clips to examples whose planes are in the cache."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from statistics import median_high

from soundscene.audio import MIN_SECONDS, cut_windows, open_audio
from soundscene.datasets import Clip
from soundscene.errors import AudioError, DatasetError
from soundscene.features import Plane
from soundscene.parallel import ordered_map
from soundscene.progress import progress
from soundscene.systems import System
from soundscene.training.cache import Example, FeatureCache

log = logging.getLogger(__name__)

LONGEST_DEFAULT_WINDOW_SECONDS = 10.0
CLIPS_MEASURED = 25
FAULTS_SHOWN = 20
CLIPS_WORTH_A_FIRST_LOOK = 1000


def window_for(systems: Sequence[System], clips: Sequence[Clip]) -> float:
    """The window in seconds: as the systems set it, else the clips' median length up to ten."""
    if chosen := [s.front_end.window_seconds for s in systems if s.front_end.window_seconds]:
        return max(chosen)
    lengths = []
    ordered = sorted(clips, key=lambda clip: (clip.name, clip.start))
    for clip in ordered[:: max(1, len(ordered) // CLIPS_MEASURED)]:
        with suppress(AudioError), open_audio(clip.path) as recording:
            longest = LONGEST_DEFAULT_WINDOW_SECONDS
            window = next(cut_windows(recording, longest, start=clip.start, end=clip.end))
            lengths.append(window.end - window.start)
    return max(MIN_SECONDS, round(median_high(lengths or [LONGEST_DEFAULT_WINDOW_SECONDS]), 2))


def prepare(
    clips: Sequence[Clip],
    window_seconds: float,
    planes: Iterable[Plane],
    cache: FeatureCache,
    *,
    skip_unreadable: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
) -> list[Example]:
    """The windows of `clips` that hold sound. Each file is decoded once for all the planes."""
    if len(clips) >= CLIPS_WORTH_A_FIRST_LOOK and not skip_unreadable:
        paths = dict.fromkeys(clip.path for clip in clips)
        if faults := list(filter(None, ordered_map(_first_look, paths, threads=threads))):
            raise _unreadable(faults)

    job = partial(_prepare_clip, cache, window_seconds, list(dict.fromkeys(planes)))
    examples, faults, silent = [], [], 0
    with progress("Features", len(clips)) as advance:
        for result in ordered_map(job, clips, threads=threads, scheduler=scheduler):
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
    return examples


def _first_look(path: str) -> str | None:
    """Most bad files fail on opening, which takes a fraction of the time that features do."""
    try:
        with open_audio(path):
            return None
    except AudioError as error:
        return str(error)


def _prepare_clip(
    cache: FeatureCache, window_seconds: float, planes: Sequence[Plane], clip: Clip
) -> tuple[list[Example], str | None] | str:
    try:
        return cache.prepare(clip, window_seconds, planes)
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
