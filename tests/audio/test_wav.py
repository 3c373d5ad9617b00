import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile

from soundscene.audio import cut_windows, open_audio, probe, write_wav
from soundscene.errors import AudioError, SoundsceneError

INFO = b"LIST" + struct.pack("<I", 4012) + b"INFOICMT" + struct.pack("<I", 4000) + b"note" * 1000


@pytest.fixture
def wav(tmp_path, chirp):
    """Two seconds of stereo at 16 kHz: the path, the samples and the bytes."""
    path, samples = tmp_path / "walk.wav", chirp(2, channels=2)
    write_wav(path, samples, 16_000)
    return path, samples, path.read_bytes()


def with_data_length(content, length):
    at = content.index(b"data") + 4
    return content[:at] + struct.pack("<I", length) + content[at + 4 :]


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "W64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ULAW"])
def test_every_encoding_reads_and_seeks_as_libsndfile(tmp_path, chirp, read, container, subtype):
    path = tmp_path / "walk.wav"
    soundfile.write(path, chirp(12, 8000, 3).T * 0.9, 8000, subtype, format=container)
    expected = soundfile.read(path, dtype="float32")[0].T
    samples, warning = read(path)
    np.testing.assert_array_equal(samples, expected)
    np.testing.assert_array_equal(read(path, 70_001, 90_000)[0], expected[:, 70_001:90_000])
    assert warning is None


@pytest.mark.parametrize("length", [0, 4000, 0xFFFFFFFF])
@pytest.mark.parametrize("trailer", ["none", "chunk", "tag", "both"])
def test_unfinished_header_gives_all_audio_and_no_metadata(wav, read, id3_tag, length, trailer):
    path, expected, content = wav
    tag = id3_tag(bytes(range(256)) * 40)
    trailer = {"none": b"", "chunk": INFO, "tag": tag, "both": INFO + tag}[trailer]
    path.write_bytes(with_data_length(content, length) + trailer)
    samples, warning = read(path)
    np.testing.assert_array_equal(samples, expected)
    assert warning is None if length == 0xFFFFFFFF else "all 2.00 s in the file were" in warning


@pytest.mark.parametrize("length", [0, 4000])
def test_unfinished_header_of_compressed_wav(tmp_path, chirp, read, length):
    path = tmp_path / "call.wav"
    soundfile.write(path, chirp(2, 8000).T, 8000, "ALAW")
    expected = soundfile.read(path, dtype="float32")[0]
    path.write_bytes(with_data_length(path.read_bytes(), length) + INFO)
    np.testing.assert_array_equal(read(path)[0][0], expected)


@pytest.mark.parametrize(
    "trailer",
    [
        INFO,
        INFO[:999],
        b"odd!\3\0\0\0abc" + INFO,
        b"TAG" + b"x" * 125,
        b"\0" * 500,
        b"a note\n" * 9,
    ],
    ids=["chunk", "cut chunk", "unpadded chunk", "ID3v1", "padding", "text"],
)
def test_what_follows_the_audio_is_not_played(wav, read, trailer):
    path, expected, content = wav
    path.write_bytes(content + trailer)
    samples, warning = read(path)
    np.testing.assert_array_equal(samples, expected)
    assert warning is None


def test_cut_file_says_how_much_is_missing(wav, read):
    path, expected, content = wav
    path.write_bytes(content[: 44 + 4 * 24_000 + 3])
    samples, warning = read(path)
    np.testing.assert_array_equal(samples, expected[:, :24_000])
    assert warning == f"{path} is cut short: 0.50 s of the 2.00 s in its header could not be read."


def test_tiny_file_that_claims_days_takes_no_memory(tmp_path, chirp):
    path = tmp_path / "days.wav"
    write_wav(path, chirp(1, 1000), 1000)
    path.write_bytes(with_data_length(path.read_bytes(), 2_000_000_000))
    tracemalloc.start()
    with open_audio(path) as recording:
        times = [(window.start, window.end) for window in cut_windows(recording, 10)]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert times == [(0, 1)]
    assert "999,999.00 s of the 1,000,000.00 s" in recording.warning
    assert peak_bytes < 2e7


@pytest.mark.parametrize(
    ("offset", "field", "cause"),
    [
        (24, struct.pack("<I", 1), "sample rate of 1 Hz"),
        (24, struct.pack("<I", 0), "sample rate of 0 Hz"),
        (24, struct.pack("<I", 4_000_000_000), "sample rate of 4000000000 Hz"),
        (22, struct.pack("<H", 0), "0 channels"),
        (22, struct.pack("<H", 65_535), "65535 channels"),
        (34, struct.pack("<H", 0), "0-bit"),
        (20, struct.pack("<H", 0x7777), "unknown encoding"),
    ],
)
def test_headers_past_the_limits_are_refused(wav, offset, field, cause):
    path, _, content = wav
    path.write_bytes(content[:offset] + field + content[offset + len(field) :])
    with pytest.raises(AudioError, match=rf"walk\.wav .*{cause}"):
        probe(path)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_non_finite_samples_in_a_file_are_refused(tmp_path, value):
    soundfile.write(tmp_path / "bad.wav", [0.1, value, 0.2], 8000, "FLOAT")
    with pytest.raises(AudioError, match=r"bad\.wav has samples that are NaN"):
        probe(tmp_path / "bad.wav")


def test_writing_rounds_and_clips(tmp_path):
    write_wav(tmp_path / "a.wav", np.array([[0.5, 2.0, 0.6 / 32768], [-0.25, -2.0, 0]]), 8000)
    steps, rate = soundfile.read(tmp_path / "a.wav", dtype="int16")
    assert (steps.T.tolist(), rate) == ([[16384, 32767, 1], [-8192, -32768, 0]], 8000)
    with pytest.raises(SoundsceneError, match="Cannot write"):
        write_wav(tmp_path / "missing/a.wav", np.zeros(9), 8000)


def test_wav_to_log_mel_loads_no_slow_library(wav):
    script = f"""
import sys
from soundscene import audio, features
with audio.open_audio({str(wav[0])!r}) as recording:
    features.make_planes(next(audio.cut_windows(recording, 1)), [features.Plane(sample_rate=32000)])
print([name for name in ("av", "numba", "scipy") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
