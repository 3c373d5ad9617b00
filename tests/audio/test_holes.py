"""Stretches of a file overwritten, as by a failing card. The intact file is the reference."""

import re

import numpy as np
import pytest
from scipy.signal import correlate

from soundscene.audio import open_audio

VIDEO = "-f lavfi -i testsrc=s=32x32:r=2"
# Each with the error in seconds that is allowed. It is 0 where times or an index survive.
FORMATS = {
    "a.ogg": 0,
    "-c:a libopus -b:a 32k -compression_level 0 a.opus": 0,
    "-b:a 32k a.mp3": 0,
    "-q:a 7 a.mp3": 0,
    "-b:a 32k -write_xing 0 a.mp3": 0,
    "-b:a 32k -aac_coder fast a.aac": 0.2,
    "-b:a 32k -aac_coder fast a.m4a": 0,
    "-b:a 64k -ar 32000 a.ac3": 0,
    "-b:a 32k a.wma": 0.07,
    "-b:a 32k a.ts": 0.1,
    "a.flac": 0,
    "a.wv": 0,
    "-c:a pcm_s16le a.avi": 0,
    "-c:a adpcm_ms a.avi": 0,
    f"{VIDEO} -c:a mp3 a.avi": 0,
    f"{VIDEO} -c:a mp3 -f avi pipe:": 0.7,
}


def overwritten(content, start, size, fill=bytes):
    return content[:start] + fill(size) + content[start + size :]


def delay_seconds(samples, expected, rate):
    """How late the last seconds of `expected` are in `samples`."""
    piece = expected[0, -3 * rate : -2 * rate]
    match = correlate(samples[0].clip(-1, 1), piece, "valid", "fft")
    assert match.max() > 0.7 * piece @ piece
    return (match.argmax() - (expected.shape[1] - 3 * rate)) / rate


@pytest.mark.parametrize(("options", "tolerance"), FORMATS.items())
def test_later_audio_keeps_its_time_and_the_loss_is_told(converted, read, options, tolerance):
    content = converted(options)
    expected, warning = read(content)
    assert warning is None
    with open_audio(content) as recording:
        rate = recording.sample_rate
    third, noise = len(content) // 3, np.random.default_rng(1).bytes
    for damaged in (
        overwritten(content, third, 2**16),
        overwritten(content, third, 2**16, noise),
        overwritten(overwritten(content, third, 8192), 2 * third, 8192),
        overwritten(content, third // 2, 2 * third),  # more than a minute
    ):
        samples, warning = read(damaged)
        assert abs(delay_seconds(samples, expected, rate)) <= tolerance
        told = re.fullmatch(r"The file is damaged: \D+([\d.]+) s could not be read.", warning)
        assert float(told[1]) == pytest.approx((samples == 0).sum() / rate, abs=0.3)


@pytest.mark.parametrize("options", list(FORMATS)[:3])
def test_spans_after_and_across_a_hole_are_those_of_the_whole(converted, read, error_db, options):
    content = converted(options)
    damaged = overwritten(content, len(content) // 3, 2**16)
    whole = read(damaged)[0]
    for first, last in (0.3, 0.7), (0.4, 0.7), (0.9, 0.95):
        start, stop = int(first * whole.shape[1]), int(last * whole.shape[1])
        assert error_db(read(damaged, start, stop)[0], whole[:, start:stop]) < -20


@pytest.mark.parametrize(
    "options", ["a.ogg", "-b:a 32k a.wma", "a.caf", "a.w64", "-c:a mp3 a.avi", "a.aac", "a.aiff"]
)
def test_a_lost_end_is_told(converted, read, options):
    content = converted(options, 20)
    assert "could not be read" in read(content[: len(content) * 2 // 3])[1]


@pytest.mark.parametrize("options", ["a.ogg", "-b:a 32k a.wma", f"{VIDEO} a.avi", "a.aac"])
def test_an_end_that_was_never_written_is_told(converted, read, options):
    content = converted(options, 20)
    half = len(content) // 2
    assert "could not be read" in read(content[:half] + bytes(half + len(content) % 2))[1]


def test_tags_between_the_pieces_of_a_stream_are_no_hole(converted, read, id3_tag):
    piece = converted("a.aac", 3)
    samples, warning = read(piece + id3_tag(bytes(5000)) + piece)
    assert (samples.shape[1], warning) == (2 * read(piece)[0].shape[1], None)


def test_a_timestamp_that_jumps_by_days_is_not_filled(converted, read):
    content = converted("a.ts", 3) + converted("-output_ts_offset 40000 a.ts", 3)
    samples, warning = read(content)
    assert samples.shape[1] / 16_000 == pytest.approx(66, abs=0.5)
    assert "too long to believe" in warning
