"""Files joined end to end. Each file on its own is the reference."""

import numpy as np
import pytest

from soundscene.errors import AudioError

NAMES = [
    *("a.wav", "-rf64 always a.wav", "-c:a pcm_alaw a.wav", "-f wav pipe:", "a.w64", "a.aiff"),
    *("a.au", "a.caf", "a.flac", "a.wv", "a.ogg", "a.opus", "a.m4a", "-movflags faststart a.m4a"),
    *("-c:a alac a.m4a", "a.wma", "-c:a flac a.mka", "-f webm pipe:", "a.avi"),
]


@pytest.mark.parametrize("options", NAMES)
def test_every_part_is_read_and_a_span_lies_in_the_right_one(converted, read, error_db, options):
    parts = [converted(f"-af atrim={skip},asetpts=N/SR/TB {options}", 6) for skip in (0, 10, 20)]
    expected = np.hstack([read(part)[0] for part in parts])
    samples, warning = read(b"".join(parts))
    np.testing.assert_array_equal(samples, expected)
    assert warning is None
    start, stop = expected.shape[1] * 6 // 10, expected.shape[1] * 8 // 10
    span = read(b"".join(parts), start, stop)[0]
    slack = 200 if "mka" in options or "webm" in options else 0  # Their times are milliseconds.
    assert error_db(span[:, -8000:], expected[:, stop - 8000 : stop], slack) < -10


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.flac", "a.ogg", "a.m4a"])
def test_a_part_of_another_rate_and_format_keeps_its_length(converted, read, id3_tag, name):
    first, second = converted("-c:a alac a.m4a", 2), converted(f"-ar 48000 -ac 2 {name}", 3)
    samples, warning = read(first + id3_tag(b"x" * 999) + second)
    assert (len(samples), warning) == (1, None)
    assert samples.shape[1] / 16_000 == pytest.approx(5, abs=0.03)
    np.testing.assert_array_equal(read(first + second, 40_000)[0], samples[:, 40_000:])


@pytest.mark.parametrize("options", ["a.wav", "a.aiff", "a.flac", "-movflags faststart a.m4a"])
def test_a_file_joined_to_a_cut_one_is_whole(converted, read, options):
    content = converted(options, 6)
    expected = read(content)[0]
    samples, warning = read(content[: len(content) // 2] + content)
    np.testing.assert_array_equal(samples[:, -expected.shape[1] :], expected)
    assert "joined from 2 files, of which file 1 is cut short" in warning


def test_a_part_that_cannot_be_read_is_named(converted, read):
    content = converted("a.m4a", 6)
    samples, warning = read(content[:9000] + content)
    np.testing.assert_array_equal(samples, read(content)[0])
    assert "file 1 (9,000 bytes) could not be read" in warning
    with pytest.raises(AudioError, match="not audio in a known format"):
        read(content[:9000] * 2)


@pytest.mark.parametrize("name", ["a.m4a", "a.aiff", "a.wma", "a.caf", "a.flac"])
def test_other_bytes_after_the_end_are_told_but_not_tags_or_padding(converted, read, id3_tag, name):
    content, noise = converted(name, 2), np.random.default_rng(0).bytes(50_000)
    assert "bytes that could not be read" in read(content + noise)[1]
    for trailer in id3_tag(noise), bytes(50_000), b"TAG" + b"x" * 125:
        samples, warning = read(content + trailer)
        np.testing.assert_array_equal(samples, read(content)[0])
        assert warning is None
