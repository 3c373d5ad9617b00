"""Lay what a person decided over a timeline."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from soundscene.datasets.corrections import Span
from soundscene.timeline.envelope import slice_seconds
from soundscene.timeline.levels import equivalent_db, frames_between
from soundscene.timeline.segments import Segment, Timeline

SLIVER_SECONDS = 0.05  # An edge so near another is that one, as a table rounded it.


def corrected(timeline: Timeline, spans: Iterable[Span]) -> Timeline:
    """With each span as one `reviewed` segment, and the others cut to fit. A later span wins.

    A segment with new ends has its own levels, and the tags of the one that its middle was in.
    """
    spans = list(spans)
    if timeline.error or not spans:
        return timeline
    starts = [segment.start for segment in timeline]
    edges = [*starts, timeline.seconds]
    ends = [
        [_edge_at(edges, min(max(time, 0), timeline.seconds)) for time in span[:2]]
        for span in spans
    ]
    # Each stretch between two edges belongs to a span, or else to its segment, counted below 0.
    owners = [-bisect_right(starts, edge) for edge in edges[:-1]]
    for number, (start, end) in enumerate(ends):
        first, stop = bisect_left(edges, start), bisect_left(edges, end)
        owners[first:stop] = [number] * max(stop - first, 0)
    firsts = [at for at, owner in enumerate(owners) if not at or owner != owners[at - 1]]

    segments, parents = [], []
    for first, stop in pairwise([*firsts, len(owners)]):
        start, end = edges[first], edges[stop]
        parents.append(bisect_right(starts, (start + end) / 2) - 1)
        segment = _cut(timeline, timeline[parents[-1]], start, end)
        segments.append(segment if owners[first] < 0 else _named(segment, spans[owners[first]][2]))
    detail = timeline.detail and replace(timeline.detail, scores=timeline.detail.scores[parents])
    return replace(timeline, segments=tuple(segments), detail=detail)


def _edge_at(edges: list[float], time: float) -> float:
    """The edge that is there, or a new one."""
    at = bisect_left(edges, time)
    nearest = min(edges[max(at - 1, 0) : at + 1], key=lambda edge: abs(edge - time))
    if abs(nearest - time) <= SLIVER_SECONDS:
        return nearest
    edges.insert(at, float(time))
    return float(time)


def _cut(timeline: Timeline, segment: Segment, start: float, end: float) -> Segment:
    if (start, end) == segment[:2]:
        return segment
    level_db = laeq_db = None
    if timeline.rms_levels is not None and timeline.sample_rate:
        step = slice_seconds(timeline.sample_rate)
        level_db = equivalent_db(frames_between(timeline.rms_levels, start, end, step))
    if timeline.levels is not None:
        laeq_db = equivalent_db(frames_between(timeline.levels, start, end))
    return segment._replace(start=start, end=end, level_db=level_db, laeq_db=laeq_db)


def _named(segment: Segment, label: str | None) -> Segment:
    confidence = segment.confidence if label == segment.label else None
    segment = segment._replace(label=label, confidence=confidence, reviewed=True)
    return segment._replace(status="silent" if label is None else "ok")
