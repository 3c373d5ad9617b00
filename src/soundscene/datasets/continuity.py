"""Which file's waveform carries on where another one's stops.

Linear prediction extends each file past its end. The evidence for a join is the log likelihood
ratio, in nats, of the next file's first samples: as that extension, against as a fresh start.
One true join of a real scene gives about 5, too little among thousands of pairs, so joins are
believed in company: in a run, or in a dataset that has many.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, groupby, pairwise
from typing import NamedTuple

import numpy as np

from soundscene.datasets.edges import EDGE_FRAMES, Edges

ORDER = 16
DEGREES_OF_FREEDOM = 10  # of Student's t, because the level at an edge is not the average
CONVINCING_NATS = 10.0  # chance gives this much once in 20,000 tries at most
LEAST_NATS = 1.0  # what a join must bring to count as evidence
CLEAR_NATS = 2.0
DOUBT_NATS = -3.0  # nearly all true joins lie above this, and nearly all false ones below
MOST_FILES_COMPARED = 1000  # each with each

Join = tuple[str, str]


class _End(NamedTuple):
    """What the sound at one end of a file holds, and what it expects beyond."""

    samples: np.ndarray  # (ORDER,), from the edge inwards
    alone: float  # their log likelihood, knowing nothing of what lies beyond
    whitening: np.ndarray  # (ORDER, ORDER): with `shift`, from samples beyond to unit errors
    shift: np.ndarray


class Ends(NamedTuple):
    sample_rate: int
    head: _End
    second_head: _End  # without the first sample
    tail: _End


def ends_of(edges: Edges) -> Ends | None:
    """None where an end is too short or silent to tell anything."""
    if not all(len(x) == EDGE_FRAMES and 0 < np.ptp(x) < np.inf for x in (edges.head, edges.tail)):
        return None
    return Ends(
        edges.sample_rate, _end(edges.head[::-1]), _end(edges.head[:0:-1]), _end(edges.tail)
    )


def joins_in_order(files: Sequence[str], ends: Mapping[str, Ends]) -> list[Join]:
    """The neighbours in `files` of which the second continues the first."""
    pairs = [(a, b) for a, b in pairwise(files) if a in ends and b in ends]
    fits = [_fits([ends[a], ends[b]]) for a, b in pairs]
    nats = np.array([_evidence(fit)[0, 1] for fit in fits])
    believed = nats > (threshold := _threshold(nats))
    if threshold <= 0:
        # Most neighbours are joined, so only a clear break parts two: a missed join would leak.
        believed = np.array([fit[0, 1] for fit in fits]) > DOUBT_NATS
    for _, places in groupby(range(len(pairs)), key=lambda at: nats[at] > DOUBT_NATS):
        # A run may have weak joins inside, but begins and ends with clear ones.
        if clear := [at for at in places if nats[at] > CLEAR_NATS]:
            run = slice(clear[0], clear[-1] + 1)
            believed[run] |= (nats[run] - LEAST_NATS).sum() > CONVINCING_NATS
    return list(compress(pairs, believed))


def joins_in_any_order(
    groups: Sequence[Sequence[str]], ends: Mapping[str, Ends], known: Sequence[Join]
) -> list[Join]:
    """More joins within each group, among the ends that `known` leaves free."""
    has_next, has_previous = {a for a, _ in known}, {b for _, b in known}
    on_average, best = [], []
    for files in _batches(groups, ends):
        firsts, seconds = ([f not in taken for f in files] for taken in (has_next, has_previous))
        if not (any(firsts) and any(seconds)):
            continue
        nats = _evidence(_fits([ends[file] for file in files]))[firsts][:, seconds]
        rows, columns = list(compress(files, firsts)), list(compress(files, seconds))
        choice = np.log(len(columns))
        on_average += list(np.logaddexp.reduce(nats, axis=1) - choice)
        favourites = nats.argmax(axis=0)
        for row, column in enumerate(nats.argmax(axis=1)):
            if favourites[column] == row and nats[row, column] > LEAST_NATS:
                best.append((nats[row, column] - choice, (rows[row], columns[column])))
    enough = np.clip(_threshold(np.array(on_average)), -LEAST_NATS, CONVINCING_NATS)
    return [join for nats, join in best if nats > enough]


def _batches(groups: Sequence[Sequence[str]], ends: Mapping[str, Ends]) -> Iterator[list[str]]:
    for group in groups:
        files = [file for file in group if file in ends]
        for first in range(0, len(files), MOST_FILES_COMPARED):
            yield files[first : first + MOST_FILES_COMPARED]


def _threshold(nats: np.ndarray) -> float:
    """The evidence that makes a join likelier than not, at the share of joins that fits best."""
    shares = np.linspace(0.02, 0.98, 49)
    fits = [np.logaddexp(np.log(share) + nats, np.log1p(-share)).sum() for share in shares]
    if max(fits) < CONVINCING_NATS:
        return np.inf
    share = shares[np.argmax(fits)]
    return float(np.log((1 - share) / share))


def _evidence(fits: np.ndarray) -> np.ndarray:
    """Less the fit of tones, loops and fades, which continue themselves and go in either order."""
    itself = fits.diagonal().clip(min=0)
    return fits - 2 * np.maximum(np.maximum.outer(itself, itself), fits.T)


def _fits(files: Sequence[Ends]) -> np.ndarray:
    """(n, n) nats: for the file of the column continuing that of the row."""
    heads, tails = [file.head for file in files], [file.tail for file in files]
    nats = _both_ways(tails, heads)
    # A cut that includes both its ends, as in the TUT sets, repeats one sample.
    repeats = np.equal.outer(*([end.samples[0] for end in ends] for ends in (tails, heads)))
    if repeats.any():
        later = _both_ways(tails, [file.second_head for file in files])
        nats = np.where(repeats, np.maximum(nats, later), nats)
    rates = np.array([file.sample_rate for file in files])
    return np.where(np.equal.outer(rates, rates), nats, -np.inf)


def _both_ways(tails: Sequence[_End], heads: Sequence[_End]) -> np.ndarray:
    return (_expected(tails, heads) + _expected(heads, tails).T) / 2


def _expected(ends: Sequence[_End], beyond: Sequence[_End]) -> np.ndarray:
    samples = np.array([end.samples for end in beyond])
    given = [_likelihood(samples @ end.whitening.T + end.shift, end.whitening) for end in ends]
    return np.array(given) - [end.alone for end in beyond]


def _end(samples: np.ndarray) -> _End:
    """From samples that run towards the edge."""
    mean, window, lags = samples.mean(), np.hanning(len(samples)), np.arange(2 * ORDER)
    tapered = (samples - mean) * window
    covariances = np.correlate(np.pad(tapered, (0, lags[-1])), tapered) / (window @ window)
    covariances[0] *= 1 + 1e-9  # a pure tone's matrix is singular
    whitening = np.linalg.inv(np.linalg.cholesky(covariances[abs(lags[:, None] - lags)]))
    last = samples[-ORDER:]
    inside, outside = whitening[:ORDER, :ORDER], whitening[ORDER:, ORDER:].copy()
    shift = whitening[ORDER:, :ORDER] @ (last - mean) - outside.sum(axis=1) * mean
    alone = float(_likelihood(inside @ (last - mean), inside))
    return _End(last[::-1].copy(), alone, outside, shift)


def _likelihood(errors: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """The log density of whitened errors (..., ORDER), less a constant."""
    surprise = np.log1p((errors**2).sum(axis=-1) / DEGREES_OF_FREEDOM)
    return np.log(whitening.diagonal()).sum() - (DEGREES_OF_FREEDOM + ORDER) / 2 * surprise
