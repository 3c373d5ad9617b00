"""The A-weighting filter of IEC 61672-1, run on 64 samples at a time as matrix products.

That is quicker than SciPy's recursive filters, and spares the half second of importing them.
"""

from functools import cache

import numpy as np

HIGH_PASS_HZ = (20.598997, 20.598997, 107.65265, 737.86223)
LOW_PASS_HZ = (12194.217, 12194.217)
TAPS = 7  # of the filter that mends what sampling does to the curve near half the rate
STATES = len(HIGH_PASS_HZ) + len(LOW_PASS_HZ) + TAPS - 1
BLOCK = 64
PIECE = 2**16  # samples that are filtered at once, and stay in the processor's cache
NEGLIGIBLE = 1e-10  # Smaller factors would make denormal numbers, which are slow.


def a_weighted(channel: np.ndarray, sample_rate: int) -> np.ndarray:
    """The channel is taken to have stood at its first value before, which then makes no click."""
    matrix, decays = _block_form(sample_rate)
    state = np.zeros(STATES, np.float32)
    state[0] = channel[0]
    weighted = np.empty((-(-len(channel) // BLOCK), BLOCK), np.float32)
    for first in range(0, len(channel), PIECE):
        piece = channel[first : first + PIECE]
        piece = np.pad(piece, (0, -len(piece) % BLOCK)) if len(piece) % BLOCK else piece
        blocks = piece.reshape(-1, BLOCK)
        states = np.concatenate([state[None], blocks @ matrix[STATES:, :STATES]])
        # Each round doubles the number of earlier blocks that a state has heard of.
        for number, decay in enumerate(decays):
            states[2**number :] += states[: -(2**number)] @ decay
        state = states[-1] * (np.abs(states[-1]) > NEGLIGIBLE**2)
        out = weighted[first // BLOCK :][: len(blocks)]
        np.matmul(blocks, matrix[STATES:, STATES:], out=out)
        out += states[:-1] @ matrix[:STATES, STATES:]
    return weighted.ravel()[: len(channel)]


@cache
def _block_form(sample_rate: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The matrix from (state, a block) to (next state, the weighted block).

    Also what is left of a state after 1, 2, 4, ... blocks. The filter is linear, so both are found
    by running it sample by sample on each unit vector.
    """
    high, low = (
        np.exp(-2 * np.pi * np.array(hz) / sample_rate) for hz in (HIGH_PASS_HZ, LOW_PASS_HZ)
    )
    taps, units = _correction(high, low, sample_rate), np.eye(STATES + BLOCK)
    state, outputs = units[:STATES].copy(), []
    for value in units[STATES:]:
        for at, pole in enumerate(high):
            value = value - state[at]
            state[at] += (1 - pole) * value
        for at, pole in enumerate(low, len(high)):
            value = state[at] = pole * state[at] + (1 - pole) * value
        delayed = np.vstack([value, state[1 - TAPS :]])
        state[1 - TAPS :] = delayed[:-1]
        outputs.append(taps @ delayed)
    matrix = np.vstack([state, *outputs]).T
    decays = [matrix[:STATES, :STATES]]
    while np.abs(longer := decays[-1] @ decays[-1]).max() > NEGLIGIBLE:
        decays.append(longer)
    matrix, *decays = ((m * (np.abs(m) > NEGLIGIBLE)).astype(np.float32) for m in [matrix, *decays])
    return np.ascontiguousarray(matrix), decays


def _correction(high: np.ndarray, low: np.ndarray, sample_rate: int) -> np.ndarray:
    """Symmetric taps that bring sections with these poles closest to the standard's curve."""
    hz = np.linspace(20, 0.43 * sample_rate, 200)
    delay = np.exp(-2j * np.pi * hz / sample_rate)[:, None]
    sections = np.hstack([(1 - delay) / (1 - high * delay), (1 - low) / (1 - low * delay)])
    relative = np.abs(sections).prod(axis=1) * _curve(np.array([1000])) / _curve(hz)
    cosines = np.cos(2 * np.pi * np.outer(hz / sample_rate, np.arange(TAPS // 2 + 1)))
    # Most of what a level hears is below 4 kHz, so the fit is closest there.
    weights = 1 + 10 * (hz < min(4000, sample_rate / 4))
    half = np.linalg.lstsq(cosines * (relative * weights)[:, None], weights)[0]
    return np.concatenate([half[:0:-1] / 2, half[:1], half[1:] / 2])


def _curve(hz: np.ndarray) -> np.ndarray:
    high, low = hz[:, None] / HIGH_PASS_HZ, hz[:, None] / LOW_PASS_HZ
    return (high / np.hypot(1, high)).prod(axis=1) / np.hypot(1, low).prod(axis=1)
