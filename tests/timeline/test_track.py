"""Segments from made-up scores, over real samples."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundscene.audio import cut_windows, open_audio
from soundscene.model import WindowScores
from soundscene.model.tags import strongest
from soundscene.scores import Outputs
from soundscene.timeline.envelope import Envelope
from soundscene.timeline.picture import MOST_COLUMNS, Painter
from soundscene.timeline.slices import Passage
from soundscene.timeline.track import Track

RATE = 2000


def noise(*parts, rate=RATE):
    """Parts of (seconds, RMS)."""
    levels = np.concatenate([np.full(round(seconds * rate), rms) for seconds, rms in parts])
    return (np.random.default_rng(0).standard_normal(len(levels)) * levels).astype(np.float32)


def tracked(samples, say, rate=RATE, hop=5):
    """`say(window)` gives the score of `a`, and whether the window is unfamiliar."""
    track = Track(["a", "b"])
    with open_audio(samples, sample_rate=rate) as recording:
        for window in cut_windows(recording, 10, hop):
            score, strange = say(window)
            status = "silent" if window.silent else "unfamiliar" if strange else "ok"
            scores = np.array([score, 1 - score])
            track.add(WindowScores(window.start, window.end, 0, status, scores, None, None))
    return track, Envelope.of(Passage(samples[None], rate))


def segments(samples, say, rate=RATE, hop=5, scene_seconds=60):
    track, envelope = tracked(samples, say, rate, hop)
    return track.timeline(envelope, len(samples) / rate, scene_seconds).segments


@pytest.mark.parametrize("change", [41.0, 43.5, 46.5])
def test_a_boundary_is_placed_between_hops_and_levels_are_each_segments_own(change):
    samples = noise((change, 0.1), (40, 0.01))
    first, second = segments(samples, lambda w: (0.9 if w.start + 5 < change else 0.2, False))
    assert (first.label, first.end, second.label, second.start) == ("a", change, "b", change)
    assert (first.level_db, second.level_db) == pytest.approx((-20, -40), abs=0.1)
    assert (first.confidence, second.confidence) == pytest.approx((0.9, 0.8), abs=0.06)


def test_silence_has_its_own_edges_and_windows_that_are_partly_silent_make_no_segment():
    def say(window):
        return (0.001 if (window.samples == 0).any() else 0.9), False

    found = segments(noise((33.5, 0.1), (24, 0), (30, 0.1)), say)
    assert [(s.start, s.label, s.status) for s in found] == [
        (0, "a", "ok"),
        (33.5, None, "silent"),
        (57.5, "a", "ok"),
    ]
    assert found[1].confidence is None


def test_a_dropout_shorter_than_a_window_does_not_cut_the_scene():
    [only] = segments(noise((30, 0.1), (3, 0), (30, 0.1)), lambda w: (0.9, False))
    assert only.status == "ok"


def test_a_long_unfamiliar_stretch_is_set_apart_and_one_odd_window_is_not():
    samples = noise((80, 0.1), (60, 0.03))
    found = segments(samples, lambda w: (0.9, w.start >= 78 or w.start == 20))
    assert [(s.start, s.label, s.status) for s in found] == [
        (0, "a", "ok"),
        (80, "a", "unfamiliar"),
    ]


@given(
    parts=st.lists(st.tuples(st.floats(0.6, 25), st.sampled_from([0, 3e-5, 0.1])), min_size=1),
    rate=st.sampled_from([1000, 1101]),
    hop=st.floats(0.3, 10),
    scene_seconds=st.sampled_from([0, 60]),
)
def test_segments_cover_the_recording_with_no_gap_or_overlap(parts, rate, hop, scene_seconds):
    samples, rng = noise(*parts[:5], rate=rate), np.random.default_rng(0)
    found = segments(
        samples, lambda w: (rng.random(), rng.random() < 0.3), rate, hop, scene_seconds
    )
    assert [s.start for s in found] == [0, *(s.end for s in found[:-1])]
    assert found[-1].end == len(samples) / rate
    assert min(s.end - s.start for s in found) > 0.49
    assert all(np.isfinite(s.level_db) for s in found)


def test_an_hour_is_remembered_in_less_than_300_kilobytes():
    samples = noise((3600, 0.1), rate=1000)
    Envelope.of(Passage(samples[None, :1000], 1000))  # Its filters are made once, and kept.
    tracemalloc.start()
    track, envelope = tracked(samples, lambda w: (0.9, False), rate=1000)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(track.timeline(envelope, 3600, 60)) == 1
    assert held < 300_000


def test_a_long_picture_is_bounded_and_shows_a_tone_at_its_time_and_pitch():
    samples = noise((3000, 0.001))
    samples[2000 * RATE : 2010 * RATE] += np.sin(2 * np.pi * 400 * np.arange(10 * RATE) / RATE)
    painter = Painter(RATE)
    for block in np.array_split(samples, 77):
        painter.add(block[None])
    picture = painter.picture()
    bands, columns = np.nonzero(picture.shades == picture.shades.max())
    assert MOST_COLUMNS / 2 <= picture.shades.shape[1] <= MOST_COLUMNS
    assert columns.mean() / picture.shades.shape[1] * picture.seconds == pytest.approx(2005, abs=1)
    assert picture.edges_hz[bands].mean() == pytest.approx(400, abs=25)


def test_tags_are_each_segments_own_and_an_hour_of_them_takes_under_a_megabyte():
    names = [f"Sound {number}" for number in range(527)]
    track = Track(["a", "b"], partial(strongest, names, 1))
    envelope = Envelope.of(Passage(noise((1800, 0.1), (1800, 0.01), rate=1000)[None], 1000))
    tracemalloc.start()
    for start in range(0, 3595, 5):
        late = start >= 1800
        outputs = Outputs(None, None, None, np.float32(0.5) * (np.arange(527) == late))
        track.add(WindowScores(start, start + 10, -20, "ok", np.eye(2)[int(late)], outputs))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1_000_000
    assert [segment.tags for segment in track.timeline(envelope, 3600, 60)] == [
        pytest.approx({name: 0.5}, abs=0.005) for name in names[:2]
    ]
