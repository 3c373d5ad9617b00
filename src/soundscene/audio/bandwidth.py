"""How high a window's sound reaches."""

import numpy as np

from soundscene.audio.windows import Window

FRAME, FRAMES = 1024, 16
EMPTY_RATIO = 1e-4  # of the power above a frequency to that in the octave below it
LOWEST_EDGE_HZ = 1500


def bandwidth_hz(window: Window) -> float:
    """Where the spectrum falls off a cliff, as after resampling; else half the sample rate."""
    channel = window.samples[window.samples[:, ::100].std(axis=1).argmax()]
    frames = np.resize(channel, (max(1, len(channel) // FRAME), FRAME))
    frames = frames[:: len(frames) // FRAMES + 1] * np.blackman(FRAME)
    power = np.square(np.abs(np.fft.rfft(frames))).mean(axis=0)
    hertz = np.fft.rfftfreq(FRAME, 1 / window.sample_rate)
    above = np.maximum.accumulate(power[::-1])[::-1]
    edges = np.flatnonzero(hertz > LOWEST_EDGE_HZ)
    # A tone has a cliff too, but nothing beside it.
    usual = np.minimum(power[edges * 3 // 4], power[edges // 2])
    cliffs = edges[above[edges] < EMPTY_RATIO * usual]
    return float(hertz[cliffs[0]]) if len(cliffs) else window.sample_rate / 2
