"""Files from recorders, phones, editors and format test suites."""

import csv
import hashlib
import re
import warnings

import av
import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from soundscene.audio import open_audio, probe
from soundscene.errors import AudioError

REFUSED = {
    "-be[-.]": "big-endian",
    "-(36|45|53)bit": "(36|45|53)-bit",
    "no-data|incomplete": "header",
}
CUT_SHORT = "early-eof.wav", "empty_2c.wav"


@pytest.fixture(scope="module")
def listed(real_data):
    with open(real_data / "formats/index.csv", encoding="utf-8") as index:
        return {real_data / "formats" / row["path"]: row for row in csv.DictReader(index)}


def refusal(path):
    return next((cause for name, cause in REFUSED.items() if re.search(name, path.name)), None)


def reference(path, row):
    """(channels, frames) from libsndfile or SciPy; from FFmpeg's own conversion if neither can."""
    shape = f"{row['rate']}/{row['channels']}/{row['frames']}"
    if row["soundfile"] == shape:
        return soundfile.read(path, always_2d=True)[0].T
    if row["scipy"] == shape:
        with warnings.catch_warnings(action="ignore"):
            values = wavfile.read(path)[1]
        return values.T / -float(np.iinfo(values.dtype).min)
    with av.open(str(path)) as container:
        to_planar = av.AudioResampler("fltp")
        frames = [out for frame in container.decode(audio=0) for out in to_planar.resample(frame)]
    return np.hstack([frame.to_ndarray() for frame in frames])


def test_every_file_gives_its_listed_length_and_another_decoders_samples(listed, read, error_db):
    accepted = {path: row for path, row in listed.items() if not refusal(path)}
    assert len(accepted) >= 58
    for path, row in accepted.items():
        info = probe(path)
        expected = [int(row[column]) for column in ("rate", "channels", "frames")]
        assert [info.sample_rate, info.channels, info.frames] == expected, path
        assert bool(info.warning) == path.name.endswith(CUT_SHORT), path
        samples, expected = read(path)[0], reference(path, row)
        if path.suffix == ".opus":  # Its standard leaves the resampler, and so the delay, open.
            assert error_db(samples, expected, slack=2) < -20, path
        else:
            tolerance = 1e-4 if path.suffix == ".mp3" else 1e-7
            np.testing.assert_allclose(samples, expected, 0, tolerance, err_msg=path)


def test_flac_samples_match_the_checksum_that_their_encoder_stored(listed, read):
    paths = [path for path in listed if path.suffix == ".flac"]
    assert len(paths) >= 14
    for path in paths:
        head = path.read_bytes()[:42]
        bits = (int.from_bytes(head[20:22]) >> 4 & 31) + 1
        steps = np.ascontiguousarray(read(path)[0].T * 2 ** (bits - 1), "<i4")
        packed = steps.view(np.uint8).reshape(-1, 4)[:, : -(-bits // 8)]
        assert hashlib.md5(packed.tobytes()).digest() == head[26:], path


def test_layouts_that_no_recorder_writes_are_refused_by_name(listed):
    refused = list(filter(refusal, listed))
    assert len(refused) == 8
    for path in refused:
        with pytest.raises(AudioError, match=f"{re.escape(path.name)} .*{refusal(path)}"):
            probe(path)


def test_reading_from_the_middle_finds_no_fault_in_a_sound_file(listed, read):
    for path, row in listed.items():
        if not (refusal(path) or path.name.endswith(CUT_SHORT)):
            assert read(path, int(row["frames"]) * 9 // 10)[1] is None, path


def test_a_span_of_every_long_file_is_that_span_of_the_whole(listed, read):
    for path, row in listed.items():
        rate = int(row["rate"] or 1)
        if int(row["frames"] or 0) > 4 * rate and path.suffix not in (".3gp", ".webm"):
            start, stop = 3 * rate + 1, 4 * rate
            whole = read(path)[0][:, start:stop]
            tolerance = 0.02 if path.suffix in (".aac", ".opus") else 0
            np.testing.assert_allclose(
                read(path, start, stop)[0], whole, 0, tolerance, err_msg=path
            )


@pytest.mark.parametrize(
    ("name", "key", "text"),
    [
        ("opensoundscape/metadata.wav", "comment", "Recorded at"),
        ("wavinfo/STE-000.wav", "creation_time", ":"),
        ("music-metadata/Apple  voice memo.m4a", "creation_time", "T"),
    ],
)
def test_recorders_tags_are_offered(real_data, name, key, text):
    with open_audio(real_data / "formats" / name) as recording:
        assert text in recording.metadata[key]
