import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundscene.audio import WindowCutter, cut_windows, open_audio, write_wav
from soundscene.errors import AudioError, UsageError

RATE = 1000


def ramp(frames):
    """Stereo whose left samples are their own indices."""
    return np.arange(frames, dtype=np.float32) * np.float32([[1], [-1]])


def cut(frames, window_seconds, hop_seconds=None, **span):
    with open_audio(ramp(frames), sample_rate=RATE) as recording:
        return list(cut_windows(recording, window_seconds, hop_seconds, **span))


def times(windows):
    return [(window.start, window.end) for window in windows]


@given(
    frames=st.integers(0, 9000),
    window_seconds=st.floats(0.5, 3),
    hop_seconds=st.floats(0.05, 4),
    cuts=st.lists(st.integers(0, 9000), max_size=30),
)
def test_windows_do_not_depend_on_the_blocks(frames, window_seconds, hop_seconds, cuts):
    results = []
    for edges in [], sorted(cuts):
        cutter, windows = WindowCutter(RATE, window_seconds, hop_seconds), []
        for block in np.split(ramp(frames), edges, axis=1):
            windows += cutter.push(block)
            block[:] = -1  # A sound card reuses its buffer.
        windows += cutter.finish()
        results.append([(each.start, each.end, each.samples.tobytes()) for each in windows])
    assert results[0] == results[1]


@given(
    first=st.integers(0, 3000),
    frames=st.integers(500, 9000),
    after=st.integers(0, 500),
    length=st.integers(500, 3000),
    hop_share=st.floats(0.1, 1),
)
def test_windows_cover_the_span_with_true_times(first, frames, after, length, hop_share):
    stop, seconds = first + frames, length / RATE
    windows = cut(stop + after, seconds, seconds * hop_share, start=first / RATE, end=stop / RATE)
    assert windows[0].start == first / RATE
    assert 0 <= stop - round(windows[-1].end * RATE) <= min(100, 0.05 * length)
    for window in windows:
        assert window.samples.shape == (2, min(length, frames))
        expected = ramp(stop)[:, round(window.start * RATE) : round(window.end * RATE)]
        assert np.array_equal(window.samples, expected)
    assert all(one.start < two.start <= one.end for one, two in itertools.pairwise(windows))


@pytest.mark.parametrize(
    ("frames", "window_seconds", "expected"),
    [
        (500, 10, [(0, 0.5)]),
        (9999, 10, [(0, 9.999)]),
        (10_001, 10, [(0, 10)]),
        (10_100, 10, [(0, 10)]),
        (10_101, 10, [(0, 10), (0.101, 10.101)]),
        (2050, 1, [(0, 1), (1, 2)]),
        (2051, 1, [(0, 1), (1, 2), (1.051, 2.051)]),
    ],
)
def test_the_tail_is_heard_unless_it_is_a_sliver(frames, window_seconds, expected):
    assert times(cut(frames, window_seconds)) == expected


def test_hours_of_audio_neither_drift_nor_pile_up():
    cutter, block, count = WindowCutter(RATE, 10, 10 / 3), np.zeros((1, 50_000), np.float32), 0
    tracemalloc.start()
    for _ in range(200):
        for window in cutter.push(block):
            assert abs(window.start - count * 10 / 3) <= 0.5 / RATE
            count += 1
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2998
    assert peak_bytes < 4e6


@pytest.mark.parametrize(
    ("frames", "span", "cause"),
    [
        (0, {}, "holds no audio"),
        (499, {}, "lasts only 0.50 s, too short"),
        (5000, {"start": 1, "end": 1.3}, "from 1 s to 1.3 s, only 0.30 s, too short"),
        (5000, {"start": 0, "end": 0}, "too short"),
        (5000, {"start": 4.8}, "only 0.20 s, too short"),
        (5000, {"start": 5}, "lasts 5.00 s, so it does not hold the span from 5 s to the end"),
        (5000, {"start": 70, "end": 80}, "lasts 5.00 s, so it does not hold"),
        (5000, {"start": 2, "end": 6}, "lasts 5.00 s, so it does not hold"),
        (5000, {"start": -1}, "cannot hold"),
        (5000, {"start": 3, "end": 2}, "cannot hold"),
        (5000, {"start": np.nan}, "cannot hold"),
    ],
)
def test_too_little_audio_is_refused(frames, span, cause):
    with pytest.raises(AudioError, match=f"^The array .*{cause}"):
        cut(frames, 0.25, **span)


def test_a_rounded_end_may_pass_the_end_of_the_file():
    assert times(cut(4700, 10, start=2, end=5)) == [(2, 4.7)]


@pytest.mark.parametrize(("window", "hop"), [(0, 1), (np.inf, 1), (1, 0), (1, -1), (1, np.nan)])
def test_impossible_windows_are_refused(window, hop):
    with pytest.raises(UsageError):
        WindowCutter(RATE, window, hop)


def test_reading_a_file_stops_at_the_end_of_the_span(tmp_path, chirp):
    path, samples = tmp_path / "walk.wav", chirp(40)
    write_wav(path, samples, 16_000)
    with open_audio(path) as recording:
        (window,) = cut_windows(recording, 2, start=7.5, end=9.5)
    assert (window.name, window.start, window.end) == (str(path), 7.5, 9.5)
    assert recording.frames == 152_000
    np.testing.assert_array_equal(window.samples, samples[:, 120_000:152_000])
