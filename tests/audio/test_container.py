import os
import shutil

import numpy as np
import pytest
import soundfile

from soundscene.audio import open_audio, probe, write_wav
from soundscene.errors import AudioError

RATE = 16_000


@pytest.fixture
def flac(tmp_path, chirp):
    path, samples = tmp_path / "walk.flac", chirp(8, channels=2)
    soundfile.write(path, samples.T, RATE)
    return path, samples, path.read_bytes()


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.flac", "flac", RATE),
        ("a.aiff", "pcm_s16be", RATE),
        ("a.caf", "pcm_s16le", RATE),
        ("a.wv", "wavpack", RATE),
        ("a.m4a", "alac", RATE),
        ("a.m4a", "aac", RATE),
        ("video.mp4", "aac", RATE),
        ("a.opus", "libopus", 48_000),
        ("a.webm", "libopus", 48_000),
        ("a.ogg", None, RATE),
    ],
)
def test_audio_and_its_spans_are_in_time(
    tmp_path, chirp, encode, read, error_db, name, codec, rate
):
    path, expected = tmp_path / name, chirp(6, rate, 2)
    if codec:
        encode(path, expected, rate, codec, video=name.startswith("video"))
    else:
        soundfile.write(path, expected.T, rate)
    samples, warning = read(path)
    assert warning is None
    assert 0 <= samples.shape[1] - 6 * rate < 1024
    assert error_db(samples[:, : 6 * rate], expected) < -20
    for start in 3 * rate + 11, 5 * rate - 3:
        span = read(path, start, start + rate)[0]
        slack = rate // 1000 if name == "a.webm" else 0  # Its timestamps count milliseconds.
        assert error_db(span, samples[:, start : start + rate], slack) < -35


def test_reaching_a_span_does_not_read_what_comes_before(tmp_path, chirp, read):
    path, samples = tmp_path / "long.flac", chirp(60, 8000)
    soundfile.write(path, samples.T, 8000)
    content = bytearray(path.read_bytes())
    content[len(content) // 4 : len(content) // 4 + 50] = bytes(50)
    path.write_bytes(content)
    assert "damaged" in probe(path).warning
    for start in 8000, 400_001:
        span, warning = read(path, start, start + 8000)
        np.testing.assert_array_equal(span, samples[:, start : start + 8000])
    assert warning is None


def test_one_recording_can_be_read_again(flac):
    path, samples, _ = flac
    with open_audio(path) as recording:
        for start in 100_000, 0, 50_000, 0:
            span = np.hstack(list(recording.blocks(start, start + 999)))
            np.testing.assert_array_equal(span, samples[:, start : start + 999])


def test_cut_flac_says_how_much_is_missing(flac, read):
    path, expected, content = flac
    path.write_bytes(content[: len(content) // 2])
    samples, warning = read(path)
    frames = samples.shape[1]
    assert 3.5 * RATE < frames < 4.5 * RATE
    np.testing.assert_array_equal(samples, expected[:, :frames])
    assert f"cut short: {8 - frames / RATE:.2f} s of the 8.00 s" in warning


@pytest.mark.parametrize("damaged_bytes", [1, 20, 5000])
def test_damage_inside_flac_becomes_silence_so_that_times_hold(flac, read, damaged_bytes):
    path, expected, content = flac
    middle, noise = len(content) // 2, np.random.default_rng(0).bytes(damaged_bytes)
    path.write_bytes(content[:middle] + noise + content[middle + damaged_bytes :])
    samples, warning = read(path)
    wrong = (samples != expected).any(axis=0)
    assert not samples[:, wrong].any()
    assert 0 < wrong.sum() < 2 * RATE
    assert f"damaged: at least {wrong.sum() / RATE:.2f} s" in warning


def test_damage_inside_ogg_does_not_move_what_follows(tmp_path, chirp, encode, read, error_db):
    expected = chirp(8, 48_000)
    content = encode(tmp_path / "a.opus", expected, 48_000, "libopus").read_bytes()
    middle = len(content) // 2
    (tmp_path / "a.opus").write_bytes(content[:middle] + bytes(99) + content[middle + 99 :])
    samples, warning = read(tmp_path / "a.opus")
    assert samples.shape == expected.shape
    assert error_db(samples[:, -48_000:], expected[:, -48_000:]) < -20
    assert "damaged: at least 1.00 s" in warning


def test_flac_that_claims_days_is_read_for_what_it_holds(flac):
    path, _, content = flac
    path.write_bytes(content[:22] + b"\xff" * 4 + content[26:])
    info = probe(path)
    assert info.seconds == 8
    assert "of the 268,435.46 s" in info.warning


def test_tags_after_flac_are_not_played(flac, read):
    path, expected, content = flac
    path.write_bytes(content + b"TAG" + b"x" * 125)
    samples, warning = read(path)
    np.testing.assert_array_equal(samples, expected)
    assert warning is None


def test_cut_m4a_says_how_much_is_missing(tmp_path, chirp, encode):
    path = encode(tmp_path / "a.m4a", chirp(4), RATE, "aac", options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    info = probe(path)
    assert 1 < info.seconds < 3
    assert f"cut short: {4 - info.seconds:.2f} s of the 4.00 s" in info.warning


def test_joined_streams_of_two_rates_are_both_heard(tmp_path, chirp, encode):
    parts = [encode(tmp_path / f"{r}.aac", chirp(2, r), r, "aac") for r in (32_000, 48_000)]
    (tmp_path / "both.aac").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert probe(tmp_path / "both.aac").seconds == pytest.approx(4, abs=0.12)


@pytest.mark.parametrize(
    "name", ["WALK.FLAC", "walk.mp3", "walk.wav", "walk", "café 10:30.flac", "concat:a|b", "%d.png"]
)
def test_the_name_does_not_matter(flac, read, name, monkeypatch):
    path, expected, _ = flac
    monkeypatch.chdir(path.parent)
    shutil.move(path, name)
    np.testing.assert_array_equal(read(name)[0], expected)


@pytest.mark.parametrize(
    "content",
    [
        b"ffconcat version 1.0\nfile secret.wav\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nsecret.wav\n#EXT-X-ENDLIST\n",
        b"<html>Not found</html>",
        bytes(100_000),
        np.random.default_rng(0).bytes(100_000),
    ],
    ids=["concat", "m3u", "text", "zeros", "noise"],
)
@pytest.mark.parametrize("name", ["list.wav", "list.mp3", "list.m3u8"])
def test_playlists_and_other_content_are_not_audio(tmp_path, chirp, monkeypatch, content, name):
    monkeypatch.chdir(tmp_path)
    write_wav("secret.wav", chirp(2), RATE)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioError, match=f"^{name} is not audio"):
        probe(name)


def test_what_cannot_be_opened_gets_one_line(tmp_path, encode):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "folder.wav").mkdir()
    encode(tmp_path / "mute.mp4", None, RATE, None, video=True)
    causes = {
        "two\nlines.wav": r"two\\nlines.wav does not exist",
        "empty.wav": "is empty",
        "empty.wav/inside": "cannot be read",
        "folder.wav": "is a folder",
        "mute.mp4": "has no audio track",
    }
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.wav")
        causes["pipe.wav"] = "is a pipe"
    for name, cause in causes.items():
        with pytest.raises(AudioError, match=rf"\A[^\n]*{cause}[^\n]*\Z"):
            probe(tmp_path / name)


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.opus", "libopus")])
def test_container_and_stream_tags(tmp_path, chirp, encode, name, codec):
    path = encode(tmp_path / name, chirp(1), RATE, codec, tags={"title": "Café"})
    with open_audio(path) as recording:
        blocks = recording.blocks()
        assert recording.metadata["title"] == "Café"
        assert sum(block.shape[1] for block in blocks) == recording.frames == recording.sample_rate
