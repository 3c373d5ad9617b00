"""Make one place of clips that belong together, though no identifier says so."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from soundscene.audio.finding import natural_order
from soundscene.datasets.continuity import Join, ends_of, joins_in_any_order, joins_in_order
from soundscene.datasets.edges import read_edges
from soundscene.datasets.manifest import SHARED, Clip, Place
from soundscene.datasets.overlaps import MATCHED_FRAMES, overlapping
from soundscene.datasets.piece_names import recordings_by_name, start_in_name
from soundscene.progress import progress

log = logging.getLogger(__name__)

MAX_PAUSE_SECONDS = 30  # recorders rest between files, and nobody reaches a new place so soon


def with_shared_files(sources: Sequence[Sequence[Clip]]) -> list[Clip]:
    """The clips of all sources, in which a file that two of them name has one place."""
    uses: dict[str, list[tuple[int, Clip]]] = defaultdict(list)
    for number, clips in enumerate(sources):
        for clip in clips:
            uses[real_file(clip)].append((number, clip))
    shared = [[clip for _, clip in seen] for seen in uses.values() if seen[0][0] != seen[-1][0]]
    links = [(a.place, b.place) for clips in shared for a, b in pairwise(clips)]
    _point_out_numbers(sources, {place for link in links for place in link})
    return _merged([clip for clips in sources for clip in clips], links)


def with_pieces_together(clips: list[Clip]) -> list[Clip]:
    """Join files without an identifier that were cut from one recording. Only they are read."""
    loose = [clip for clip in clips if clip.location == clip.path]
    if len({clip.path for clip in loose}) < 2:
        return clips
    # A file with labelled spans has no one class.
    labels = dict.fromkeys((clip.path for clip in loose), "")
    labels |= {clip.path: clip.label for clip in loose if not clip.start and clip.end is None}
    named = recordings_by_name(labels)
    unnamed = {path: label for path, label in labels.items() if path not in named}
    joins = [*named.items(), *_joins_by_sound_or_time(unnamed)]
    joined = _merged(clips, [((SHARED, a), (SHARED, b)) for a, b in joins])
    places = {clip.path: clip.place for clip in joined if clip.path in labels}
    if sizes := [size for size in Counter(places.values()).values() if size > 1]:
        log.info(
            "Took %d files for pieces of %d recordings, by their names, times or sound.",
            sum(sizes),
            len(sizes),
        )
    return joined


def real_file(clip: Clip) -> str:
    return os.path.realpath(clip.path) if os.path.islink(clip.path) else clip.path


def _joins_by_sound_or_time(labels: Mapping[str, str]) -> list[Join]:
    if len(labels) < 2:
        return []
    files, seconds, tails, ends = sorted(labels, key=natural_order), {}, {}, {}
    with progress("Looking for pieces of one recording", len(files)) as advance:
        for file in files:
            if edges := read_edges(file):
                seconds[file], tails[file] = edges.seconds, edges.tail[-MATCHED_FRAMES:].copy()
                if found := ends_of(edges):
                    ends[file] = found
            advance()
    joins = joins_in_order(files, ends) + overlapping(tails)
    # The pieces of a walk may have been sorted into the folders of several classes.
    by_name = sorted(files, key=lambda file: natural_order(os.path.basename(file)))
    if by_name != files:
        joins += joins_in_order(by_name, ends)
    classes = defaultdict(list)
    for file in files:
        classes[labels[file]].append(file)
    joins += joins_in_any_order(list(classes.values()), ends, joins)
    return [*joins, *_clock_joins(labels, seconds)]


def _clock_joins(labels: Mapping[str, str], seconds: Mapping[str, float]) -> Iterator[Join]:
    # Only within a folder and class, because recorders at several sites follow one schedule.
    series = defaultdict(list)
    for file in seconds:
        if timed := start_in_name(file):
            recorder = re.sub(r"(?<=[-_ ])\d+$", "", timed[0])
            series[os.path.dirname(file), labels[file], recorder].append((timed[1], file))
    for files in series.values():
        for (began, first), (next_began, second) in pairwise(sorted(files)):
            pause = (next_began - began).total_seconds() - seconds[first]
            if -2 <= pause <= MAX_PAUSE_SECONDS:  # names hold whole seconds
                yield first, second


def _merged(clips: list[Clip], links: Iterable[tuple[Place, Place]]) -> list[Clip]:
    """Give linked places the name of one of them: an identifier, if there is one."""
    neighbours = defaultdict(list)
    for a, b in links:
        neighbours[a].append(b)
        neighbours[b].append(a)
    paths = {clip.path for clip in clips}
    chosen: dict[Place, Place] = {}
    for first in sorted(neighbours, key=lambda place: (place[1] in paths, place)):
        waiting = [first]
        while waiting:
            if (place := waiting.pop()) not in chosen:
                chosen[place] = first
                waiting += neighbours[place]
    return [
        clip._replace(dataset=to[0], location=to[1]) if (to := chosen.get(clip.place)) else clip
        for clip in clips
    ]


def _point_out_numbers(sources: Sequence[Sequence[Clip]], proven: set[Place]) -> None:
    counts = Counter(place for clips in sources for place in {clip.place for clip in clips})
    shared = (place for place, count in counts.items() if count > 1 and place not in proven)
    if numbers := sorted(name for scope, name in shared if scope == SHARED and name.isdecimal()):
        log.warning(
            "Several tables use the identifier %s, so it is one place. If each table numbers its "
            "own places, give each a column identifier_scope with a name of its own.",
            numbers[0],
        )
