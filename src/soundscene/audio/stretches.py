"""Work through one recording, or many, on every core."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from typing import Generic, NamedTuple, TypeVar

from xxhash import xxh3_64_intdigest

from soundscene.audio.recording import Recording, Source, anchored, open_audio, path_of
from soundscene.audio.windows import Window, check_window_and_hop, cut_windows
from soundscene.errors import AudioError
from soundscene.parallel import ONE_CORE, Workers

Result = TypeVar("Result")

STRETCH_SECONDS, MOST_WINDOWS = 40, 40
SHARES_PER_CORE = 8  # With fewer, cores would stand idle while the last ones finish.
SHORTEST_SPLIT_SECONDS, LONGEST_SPAN_SECONDS = 120, 600
SMALLEST_SPLIT_BYTES, MOST_FILES_WEIGHED = 2**22, 2000
# The quickest models, on WAV. It only decides when processes start.
TIMES_REAL_TIME, BYTES_PER_SECOND = 600, 60e6


class Stretch(NamedTuple):
    """Some windows in a row, and the one before them. Those that overlap can share their work."""

    before: Window | None
    windows: list[Window]


class Stretcher:
    """Groups windows from the first on, so that no result depends on who works on which."""

    def __init__(self, window_seconds: float, hop: float, before: Window | None = None) -> None:
        overlapping = 0 < hop < window_seconds
        self.size = min(math.ceil(STRETCH_SECONDS / hop), MOST_WINDOWS) if overlapping else 1
        self._open = Stretch(before, [])

    def add(self, windows: Iterable[Window], *, last: bool = True) -> Iterator[Stretch]:
        for window in windows:
            self._open.windows.append(window)
            if len(self._open.windows) == self.size:
                yield self._close()
        if last and self._open.windows:
            yield self._close()

    def _close(self) -> Stretch:
        whole, self._open = self._open, Stretch(self._open.windows[-1], [])
        return whole


@dataclass(frozen=True)
class _SpanResults(Generic[Result]):
    results: list[Result]
    edges: tuple[int | None, int | None]  # the digests of the window before it, and of its last
    frames: int
    problems: list[str]


@dataclass(frozen=True)
class Scan(Generic[Result]):
    """`work` on each stretch of a recording. It is also told which cores it may use."""

    work: Callable[[Workers, Stretch], Result]
    window_seconds: float
    hop: float

    def __call__(self, recording: Recording, source: Source, workers: Workers) -> Iterator[Result]:
        """In order. A long lossless file is decoded in spans side by side, any other in one pass.

        `recording` is `source`, opened. Its `frames` and `warning` are set either way.
        """
        done = 0
        if _can_be_split(recording) and path_of(source) and not workers.is_one_core:
            check_window_and_hop(self.window_seconds, self.hop)
            seconds, edge = recording.seekable_seconds, None
            workers.expect(seconds / TIMES_REAL_TIME)
            work = partial(self._span, anchored(source) if workers.scheduler else source)
            for span in workers.map(work, self._spans(seconds, workers.cores)):
                if span is None or span.edges[0] != edge:
                    break  # After damage, only one pass can tell the true times.
                yield from span.results
                done, edge = done + len(span.results), span.edges[1]
            else:
                assert span
                recording.was_read(span.frames, span.problems)
                return
        windows = cut_windows(recording, self.window_seconds, self.hop)
        stretches = Stretcher(self.window_seconds, self.hop).add(windows)
        yield from workers.on(None).share(self.work, islice(stretches, done, None))

    def _spans(self, seconds: float, cores: int) -> list[tuple[int, int | None]]:
        """Each one's first window, and how many it has. They get shorter towards the end."""
        size = Stretcher(self.window_seconds, self.hop).size
        spans: list[tuple[int, int | None]] = []
        first, windows = 0, int((seconds - self.window_seconds) / self.hop)
        while True:
            wanted = min((windows - first) * self.hop / (3 * cores), LONGEST_SPAN_SECONDS)
            count = size * math.ceil(max(wanted, STRETCH_SECONDS) / (size * self.hop))
            if first + count >= windows:
                return [*spans, (first, None)]
            spans.append((first, count))
            first += count

    def _span(self, source: Source, span: tuple[int, int | None]) -> _SpanResults[Result] | None:
        first, count = span
        with suppress(AudioError, StopIteration), open_audio(source) as recording:
            windows = cut_windows(recording, self.window_seconds, self.hop, skip=max(first - 1, 0))
            last = before = next(windows) if first else None
            results, found = [], 0
            stretcher = Stretcher(self.window_seconds, self.hop, before)
            for stretch in stretcher.add(islice(windows, count)):
                results.append(self.work(ONE_CORE, stretch))
                found, last = found + len(stretch.windows), stretch.windows[-1]
            if found == (count or found) and not recording.has_gaps:
                edges = _digest(before), _digest(last)
                return _SpanResults(results, edges, recording.frames, recording.problems)
        return None


def map_recordings(
    function: Callable[[Workers, Source], Result], sources: Iterable[Source], workers: Workers
) -> Iterator[Result]:
    """In order. Each recording gets a core, but one that would hold up the rest gets them all."""
    if not isinstance(sources, Sequence):
        yield from workers.share(function, map(anchored, sources) if workers.scheduler else sources)
        return
    sources = [anchored(each) for each in sources] if workers.scheduler else sources
    alone = len(sources) < 2 and not workers.scheduler
    if alone or workers.is_one_core or len(sources) > MOST_FILES_WEIGHED:
        yield from workers.share(function, sources)
        return
    sizes = [file_size(source) for source in sources]
    fair = max(sum(sizes) / (SHARES_PER_CORE * workers.cores), SMALLEST_SPLIT_BYTES)
    workers.expect(sum(sizes) / BYTES_PER_SECOND)
    weighed = zip(sources, sizes, strict=True)
    for is_large, group in groupby(weighed, lambda pair: pair[1] > fair and _is_long(pair[0])):
        alike = [source for source, _ in group]
        yield from (
            map(partial(function, workers), alike) if is_large else workers.share(function, alike)
        )


def file_size(source: Source) -> int:
    """0 for what is no file."""
    try:
        return os.path.getsize(path_of(source) or "")
    except (OSError, ValueError):
        return 0


def _is_long(source: Source) -> bool:
    with suppress(AudioError), open_audio(source) as recording:
        return _can_be_split(recording)
    return False


def _can_be_split(recording: Recording) -> bool:
    return recording.seekable_seconds >= SHORTEST_SPLIT_SECONDS


def _digest(window: Window | None) -> int | None:
    return xxh3_64_intdigest(window.samples.tobytes()) if window else None
