"""Remember what each window said, in a few bytes, and turn that into segments."""

from array import array
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from soundscene.audio.channels import SILENT_POWER
from soundscene.scores import NameTags, Status, WindowScores
from soundscene.timeline.envelope import Envelope, slice_seconds
from soundscene.timeline.levels import equivalent_db, frames_between
from soundscene.timeline.picture import Picture
from soundscene.timeline.segments import Detail, Segment, Timeline
from soundscene.timeline.slices import decibels
from soundscene.timeline.smoothing import best_path, change_cost, evidence, runs

STATUSES: tuple[Status, ...] = ("ok", "unfamiliar", "silent")
OK, UNFAMILIAR, SILENT = range(3)
# A boundary may move this many windows from where the scores put it, judged by so many around it.
REACH, CONTEXT = 0.5, 1.0


class Track:
    def __init__(self, classes: Sequence[str], tagger: NameTags | None = None) -> None:
        self._classes, self._tagger = classes, tagger
        self._spans, self._scores, self._statuses = array("d"), array("f"), bytearray()
        self._tags = bytearray()  # float16: 1 KB a window
        self._quiet_power = SILENT_POWER
        self._note: str | None = None

    def __len__(self) -> int:
        return len(self._statuses)

    def add(self, window: WindowScores) -> None:
        self._spans.extend((window.start, window.end))
        self._scores.extend(window.scores)
        if self._tagger and window.outputs.tags is not None:
            self._tags += window.outputs.tags.astype(np.float16).tobytes()
        self._note = self._note or window.note
        if window.status != "silent":  # A recording may have been turned down to below dither.
            self._quiet_power = min(self._quiet_power, 0.1 * 10 ** (window.level_db / 10))
        self._statuses.append(STATUSES.index(window.status))

    def timeline(
        self,
        envelope: Envelope,
        seconds: float,
        scene_seconds: float,
        *,
        gaps: bool = False,
        picture: Picture | None = None,
    ) -> Timeline:
        """From 0 to `seconds`. With `gaps`, zeros are silent however short they are.

        With a `picture`, it has its detail.
        """
        starts, ends = np.array(self._spans).reshape(-1, 2).T
        scores = np.array(self._scores).reshape(len(starts), -1)
        statuses = np.array(self._statuses)
        powers, step = envelope.powers, slice_seconds(envelope.sample_rate)
        spans = np.minimum(np.rint(np.stack([starts, ends], 1) / step).astype(int), len(powers))
        quiet = powers < self._quiet_power

        weights = np.diff(ends, prepend=0) / (ends - starts) * _trust(spans, quiet)
        path = _states(scores, statuses, weights, ends[0] - starts[0], scene_seconds)
        states = _by_slice(envelope, path, spans, statuses == SILENT)
        states[_silence(spans[statuses == SILENT], quiet)] = -1
        if gaps:
            states[powers == 0] = -1

        segments, means = [], []
        for first, stop in runs(states):
            start, end = round(first * step, 3), round(stop * step, 3)
            near = slice(np.searchsorted(ends, start), np.searchsorted(starts, end))
            overlaps = np.minimum(ends[near], end) - np.maximum(starts[near], start)
            votes = overlaps * (statuses[near] != SILENT) + 1e-9
            means.append(np.average(scores[near], axis=0, weights=votes))
            level_db = round(float(decibels(powers[first:stop].mean(dtype=float))), 2)
            if states[first] < 0:
                segments.append(Segment(start, end, None, None, "silent", level_db))
                continue
            number, status = divmod(int(states[first]), 2)
            label, confidence = self._classes[number], float(means[-1][number])
            tags = self._tags_of(near, votes)
            segments.append(
                Segment(start, end, label, confidence, STATUSES[status], level_db, tags=tags)
            )
        segments[-1] = segments[-1]._replace(end=seconds)
        levels, rms_levels, detail = envelope.levels, decibels(powers).round(2), None
        if picture:
            shown = states[np.minimum(spans.sum(axis=1) // 2, len(states) - 1)]
            curve = scores[np.arange(len(scores)), shown // 2] * (shown >= 0)
            detail = Detail(picture, np.array(means), (starts + ends) / 2, curve, rms_levels, step)
        weighted = (equivalent_db(frames_between(levels, s.start, s.end)) for s in segments)
        return Timeline(
            None,
            tuple(s._replace(laeq_db=db) for s, db in zip(segments, weighted, strict=True)),
            envelope.sample_rate,
            warning=self._note,
            detail=detail,
            levels=levels,
            rms_levels=rms_levels,
        )

    def _tags_of(self, windows: slice, votes: np.ndarray) -> dict[str, float]:
        if not (self._tagger and self._tags):
            return {}
        tags = np.frombuffer(self._tags, np.float16).reshape(len(self._statuses), -1)
        return self._tagger(np.einsum("w,wt->t", votes / votes.sum(), tags[windows]))


def _by_slice(
    envelope: Envelope, path: np.ndarray, spans: np.ndarray, silent: np.ndarray
) -> np.ndarray:
    """The state of each slice. Scores tell roughly where a scene ends; the sound, exactly."""
    slices = len(envelope.powers)
    middles, length = spans.mean(axis=1), spans[0, 1] - spans[0, 0]
    firsts = [first for first, _ in runs(path)]
    rough = [0, *(round(middles[at - 1 : at + 1].mean()) for at in firsts[1:]), slices]
    cuts = [0]
    reach, context = round(REACH * length), round(CONTEXT * length)
    for number, at in enumerate(firsts[1:]):
        before, cut, after = rough[number : number + 3]
        # Each scene keeps its middle, so no boundary passes another.
        low = max(cut - reach, (before + cut) // 2 + 1)
        high = min(cut + reach, (cut + after) // 2, after - 1)
        if silent[at - 1] or silent[at]:
            cut = int(middles[at if silent[at] else at - 1])
        elif low <= high:
            first, stop = max(cut - context, before), min(cut + context, after)
            cut = envelope.turning_point(first, low, high, stop)
        cuts.append(max(cut, cuts[-1]))
    lengths = [stop - first for first, stop in pairwise([*cuts, slices])]
    return np.repeat(path[firsts].astype(np.int32), lengths)


def _states(
    scores: np.ndarray,
    statuses: np.ndarray,
    weights: np.ndarray,
    window_seconds: float,
    scene_seconds: float,
) -> np.ndarray:
    """For each window, twice its class, plus one if it lies in an unfamiliar stretch."""
    # After a silence the recorder may be anywhere, so a change there is free.
    sounding = statuses != SILENT

    def smoothed(scores: np.ndarray, part: slice) -> np.ndarray:
        cost = change_cost(scores.shape[1], window_seconds, scene_seconds)
        return best_path(evidence(scores[part], (weights * sounding)[part]), cost * sounding[part])

    path = 2 * smoothed(scores, slice(None))
    familiarity = np.where((statuses == UNFAMILIAR)[:, None], [0.15, 0.85], [0.85, 0.15])
    for first, stop in runs(path):
        path[first:stop] += smoothed(familiarity, slice(first, stop))
    return path


def _trust(spans: np.ndarray, quiet: np.ndarray) -> np.ndarray:
    """Little for a window that is partly digital silence: no model was trained on the like."""
    so_far = np.concatenate([[0], np.cumsum(quiet, dtype=np.int32)])
    firsts, stops = spans.T
    quiet_share = (so_far[stops] - so_far[firsts]) / np.maximum(stops - firsts, 1)
    return np.maximum((1 - quiet_share) ** 4, 1e-3)


def _silence(silent_spans: np.ndarray, quiet: np.ndarray) -> np.ndarray:
    """The slices of silent windows, and the silent slices that adjoin them."""
    certain = np.zeros_like(quiet)
    for first, stop in silent_spans:
        certain[first:stop] = True
    silence = certain | quiet
    for first, stop in runs(silence):
        silence[first:stop] = certain[first:stop].any()
    return silence
