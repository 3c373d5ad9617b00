import struct

import numpy as np
import pytest
import soundfile

from soundscene.audio import (
    Window,
    WindowCutter,
    cut_windows,
    find_audio,
    open_audio,
    pick_channels,
    to_mono,
)
from soundscene.errors import AudioError, UsageError

RATE = 16_000
STEP = 1 / 32768


def noise(level_db, seed=0, frames=RATE):
    return np.random.default_rng(seed).normal(0, 10 ** (level_db / 20), frames).astype(np.float32)


def dither():
    return (np.rint(np.random.default_rng(9).triangular(-1, 0, 1, RATE)) * STEP).astype(np.float32)


def window(*channels):
    return Window(np.array(channels, np.float32), RATE, 0, 1)


@pytest.mark.parametrize("right_db", [-20, -50])
def test_ordinary_stereo_is_the_mean(right_db):
    left, right = noise(-20), noise(right_db, seed=1)
    np.testing.assert_array_equal(to_mono(np.stack([left, right])), [(left + right) / 2])


@pytest.mark.parametrize("offset", [0, 0.5])
def test_inverted_channel_does_not_cancel(offset):
    left = noise(-60)
    mono = to_mono(np.stack([left, -0.8 * left]) + offset)
    np.testing.assert_allclose(mono, [0.9 * left], atol=1e-7)


@pytest.mark.parametrize("dead", [np.zeros(RATE), np.full(RATE, 0.25), dither()])
@pytest.mark.parametrize("level_db", [-20, -75])
def test_dead_channel_is_left_out(dead, level_db):
    live = noise(level_db)
    for pair in [live, dead], [dead, live]:
        np.testing.assert_array_equal(to_mono(np.array(pair, np.float32)), [live])


def test_each_window_is_decided_on_its_own():
    left = noise(-20, frames=3 * RATE)
    right = left * np.repeat(np.float32([1, -1, 0]), RATE)
    windows = WindowCutter(RATE, 1).push(np.stack([left, right]))
    np.testing.assert_array_equal(np.hstack([to_mono(each.samples) for each in windows]), [left])


@pytest.mark.parametrize(
    ("live", "chosen"), [([0, 1, 2, 3], [0, 1]), ([1, 3], [1, 3]), ([2], [0, 2]), ([], [0, 1])]
)
def test_of_surround_sound_the_first_two_with_sound_are_heard(live, chosen):
    block = np.array([noise(-30 if n in live else -120, seed=n) for n in range(4)])
    (heard,) = WindowCutter(RATE, 1, surround=True).push(block)
    np.testing.assert_array_equal(heard.samples, block[chosen])


@pytest.mark.parametrize("offset", [0, 0.003, 0.9])
def test_level_is_rms_without_the_offset(offset):
    sine = 0.001 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE) + offset
    assert window(sine).level_db == pytest.approx(-63.01, abs=0.01)
    assert window(sine, np.zeros(RATE)).level_db == pytest.approx(-66.02, abs=0.01)


@pytest.mark.parametrize("offset", [0, STEP, 0.3, -1])
def test_zeros_constants_and_dither_are_silent(offset):
    assert window(np.full(441_000, offset)).silent
    assert window(dither() + offset, dither()).silent
    assert window(np.full(RATE, offset)).level_db == -150
    assert not window(noise(-85) + offset, np.zeros(RATE)).silent


def test_real_scenes_are_not_silent_even_12_db_lower(real_data):
    samples, rate = soundfile.read(real_data / "scenes/audio/a121_80_90.flac", dtype="float32")
    windows = WindowCutter(rate, 0.5).push(samples[None] / 4)
    assert min(each.level_db for each in windows) < -84
    assert not any(each.silent for each in windows)


def test_real_binaural_scenes_are_ordinary_stereo(real_data):
    paths = list(real_data.glob("binaural/*.flac"))
    assert paths
    for path in paths:
        samples, rate = soundfile.read(path, dtype="float32")
        for each in WindowCutter(rate, 0.5).push(samples.T):
            assert np.array_equal(to_mono(each.samples)[0], each.samples.mean(axis=0)), path


def heard_in(source, **options):
    with open_audio(source, **options) as recording:
        return next(cut_windows(recording, 1)).samples


@pytest.fixture
def tracks():
    return np.rint(np.array([noise(-20, seed) for seed in range(6)]) / STEP) * np.float32(STEP)


@pytest.mark.parametrize(("first_db", "chosen"), [(-20, 0), (-50, 0), (-70, 1), (-120, 1)])
def test_without_a_layout_the_first_live_channel_is_heard_alone(first_db, chosen):
    samples = np.array([noise(first_db), noise(-20, 1), noise(-20, 2)])
    np.testing.assert_array_equal(heard_in(samples, sample_rate=RATE), samples[[chosen]])


@pytest.mark.parametrize(
    ("format", "count", "chosen"),
    [
        *((format, 4, [0]) for format in ("WAV", "FLAC", "AIFF", "CAF", "W64")),
        ("WAV", 6, [0]),
        ("WAVEX", 6, [0, 1]),  # libsndfile names the speakers of 5.1 here
        ("FLAC", 6, [0, 1]),
    ],
)
def test_only_declared_speakers_are_left_and_right(tmp_path, tracks, format, count, chosen):
    soundfile.write(tmp_path / "a", tracks[:count].T, RATE, "PCM_16", format=format)
    np.testing.assert_array_equal(heard_in(tmp_path / "a"), tracks[chosen])


def test_amb_is_found_and_gives_w_whatever_its_speaker_mask_says(tmp_path, tracks):
    guid = bytes.fromhex("010000002107d3118644c8c1ca000000")
    form = struct.pack("<HHIIHHHHI", 0xFFFE, 4, RATE, 8 * RATE, 8, 16, 22, 16, 0x33) + guid
    data = (tracks[:4].T * 32768).astype("<i2").tobytes()
    body = b"WAVEfmt (\0\0\0" + form + b"data" + struct.pack("<I", len(data)) + data
    (tmp_path / "a.amb").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    [path] = find_audio([tmp_path]).files
    np.testing.assert_array_equal(heard_in(path), tracks[:1])


@pytest.mark.parametrize(("name", "surround"), [("1OA", False), ("5.1", True)])
def test_real_ambisonics_and_surround_sound_are_told_apart(real_data, name, surround):
    path = real_data / f"formats/wavinfo/wavinfo Test Project - Audio - {name}.wav"
    assert len(heard_in(path)) == 1 + surround


@pytest.mark.parametrize(("channel", "rows"), [(3, [2]), ([4, 3], [3, 2]), (None, [0])])
def test_picked_channels(tmp_path, tracks, channel, rows):
    soundfile.write(tmp_path / "a.wav", tracks.T, RATE)
    for source in tmp_path / "a.wav", tracks:
        picked = pick_channels(source, channel)
        np.testing.assert_array_equal(heard_in(picked, sample_rate=RATE), tracks[rows])


def test_a_channel_that_is_not_there_is_named(tracks):
    with pytest.raises(AudioError, match="no channel 7: it has only 6"):
        heard_in(pick_channels(tracks, 7), sample_rate=RATE)
    for channel in 0, [1, 2, 3], "left", 1.5:
        with pytest.raises(UsageError, match="counted from 1"):
            pick_channels(tracks, channel)
