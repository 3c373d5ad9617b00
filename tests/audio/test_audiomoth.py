"""Triggered recordings, made from whole ones by the rule of the recorder's firmware."""

import struct
from itertools import groupby

import numpy as np
import pytest
import soundfile

from soundscene.errors import AudioError

RATE = 32_000
COMMENT = b"Recorded at 10:25:00 04/04/2020 (UTC) by AudioMoth 24526B065D325963 at medium gain.\0"


def mark(blocks):
    return np.pad([1 if blocks >> bit & 1 else -1 for bit in range(32)], (0, 224))


def wav(samples, comment=COMMENT):
    info = b"INFOICMT" + struct.pack("<I", len(comment)) + comment
    data = np.asarray(samples, "<i2").tobytes()
    body = b"WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 1, RATE, 2 * RATE, 2, 16)
    body += b"LIST" + struct.pack("<I", len(info)) + info + b"data" + struct.pack("<I", len(data))
    return b"RIFF" + struct.pack("<I", len(body) + len(data)) + body + data


def triggered(samples, comment=COMMENT):
    lead = -len(wav([], comment)) % 512 // 2
    whole = lead + (len(samples) - lead) // 256 * 256
    kept = [samples[:lead]]
    for sounds, blocks in groupby(samples[lead:whole].reshape(-1, 256), np.any):
        blocks = list(blocks)
        kept += blocks if sounds else [mark(len(blocks))]
    return wav(np.concatenate([*kept, samples[whole:]]), comment)


def gated(sound, *spans):
    samples = np.zeros_like(sound)
    for start, end in spans:
        samples[start * RATE : end * RATE] = sound[start * RATE : end * RATE]
    return samples


@pytest.mark.parametrize("spans", [[(0, 2), (11, 14)], [(3, 4), (5, 6)], []])
def test_a_real_recording_comes_back_whole_and_so_does_any_span(real_data, read, spans):
    sound = soundfile.read(real_data / "formats/opensoundscape/metadata.wav", dtype="int16")[0]
    expected = gated(sound, *spans)
    content = triggered(expected)
    assert len(content) < len(sound)
    samples, warning = read(content)
    np.testing.assert_array_equal(samples[0] * 32768, expected)
    assert warning is None
    for start in 1, RATE + 7, 5 * RATE - 300, 12 * RATE, 14 * RATE:
        span = read(content, start, start + 2 * RATE)[0][0]
        np.testing.assert_array_equal(span * 32768, expected[start : start + 2 * RATE])


def test_either_the_comment_or_the_name_shows_the_recorder(tmp_path, read):
    expected = gated(np.full(9 * RATE, 99, np.int16), (4, 5))
    for name, comment in ("renamed.wav", COMMENT), ("20200404_102500T.WAV", b"no"):
        (tmp_path / name).write_bytes(triggered(expected, comment))
        np.testing.assert_array_equal(read(tmp_path / name)[0][0] * 32768, expected)


def test_what_only_resembles_a_mark_is_sound(read):
    lead = np.zeros(-len(wav([])) % 512 // 2)
    samples = np.concatenate([lead, mark(0), mark(9) + np.eye(256)[100], [0], mark(9), [0] * 999])
    np.testing.assert_array_equal(read(wav(samples))[0][0] * 32768, samples)


def test_a_gap_of_years_is_damage(read):
    lead = np.zeros(-len(wav([])) % 512 // 2)
    with pytest.raises(AudioError, match="more than 7 days"):
        read(wav(np.concatenate([lead, mark(2**32 - 1)])))


def test_the_timeline_has_true_times_and_even_short_gaps_are_silent(model, tmp_path):
    sound = np.random.default_rng(0).normal(0, 999, 60 * RATE).astype(np.int16)
    (tmp_path / "a.WAV").write_bytes(triggered(gated(sound, (10, 14), (15, 20), (50, 55))))
    timeline = model.timeline(tmp_path / "a.WAV")
    silent = [(s.start, s.end) for s in timeline if s.status == "silent"]
    assert silent == [(0, 10), (14, 15), (20, 50), (55, 60)]
    assert timeline.time_at(timeline.seconds).isoformat() == "2020-04-04T10:26:00+00:00"
