import numpy as np
import pytest
import soundfile

from soundscene.audio import probe


@pytest.fixture
def mp3(tmp_path, chirp, encode):
    """Encodes a chirp, and gives the bytes and what mpg123 decodes from them."""

    def make(seconds, rate=44_100, channels=1, *, xing=True):
        options = {"write_xing": str(int(xing)), "id3v2_version": "0"}
        samples = chirp(seconds, rate, channels)
        path = encode(tmp_path / "part.mp3", samples, rate, "mp3", options=options)
        return path.read_bytes(), soundfile.read(path, always_2d=True)[0].T

    return make


@pytest.fixture
def saved(tmp_path):
    def save(*parts):
        path = tmp_path / "walk.mp3"
        path.write_bytes(b"".join(parts))
        return path

    return save


@pytest.mark.parametrize(("rate", "channels"), [(44_100, 2), (48_000, 1), (22_050, 2), (8000, 1)])
def test_length_samples_and_seeks_are_exact(mp3, saved, read, rate, channels):
    content, expected = mp3(6, rate, channels)
    path = saved(content)
    samples, warning = read(path)
    assert (samples.shape, warning) == ((channels, 6 * rate), None)
    np.testing.assert_allclose(samples, expected, atol=1e-4)
    start = 5 * rate + 7
    np.testing.assert_allclose(read(path, start)[0], samples[:, start:], atol=1e-6)


def test_joined_files_give_all_audio_and_none_of_their_tags(mp3, saved, read, id3_tag):
    (first, one), (second, two) = mp3(2), mp3(1)
    tag_with_audio, old_tag = id3_tag(mp3(0.5, 48_000)[0]), b"TAG" + b"\xff\xfb\x90\0x" * 25
    path = saved(tag_with_audio, first, old_tag, tag_with_audio, second, old_tag)
    samples, warning = read(path)
    np.testing.assert_allclose(samples, np.hstack([one, two]), atol=1e-4)
    np.testing.assert_allclose(read(path, 100_000)[0], samples[:, 100_000:], atol=1e-6)
    assert warning is None


@pytest.mark.parametrize("xing", [True, False])
def test_joined_files_of_other_rates_and_channels_keep_their_pitch(mp3, saved, read, chirp, xing):
    first, (second, two) = mp3(2)[0], mp3(3, 22_050, 2, xing=xing)
    samples, warning = read(saved(first, second))
    assert (len(samples), warning) == (2, None)
    assert samples.shape[1] == pytest.approx(5 * 44_100, abs=0 if xing else 4000)
    np.testing.assert_allclose(samples[:, 88_200::2][:, 99:60_000], two[:, 99:60_000], atol=1e-3)
    np.testing.assert_array_equal(samples[0, :88_200], samples[1, :88_200])


def test_tag_too_large_to_probe_past(mp3, saved, read, id3_tag):
    content, expected = mp3(1)
    picture = np.random.default_rng(0).bytes(3_000_000)
    np.testing.assert_allclose(read(saved(id3_tag(picture), content))[0], expected, atol=1e-4)


def test_cut_file_says_how_much_is_missing(mp3, saved, read):
    content, expected = mp3(4)
    samples, warning = read(saved(content[: len(content) // 2]))
    assert samples.shape[1] / 44_100 == pytest.approx(2, abs=0.06)
    np.testing.assert_allclose(samples, expected[:, : samples.shape[1]], atol=1e-4)
    assert "cut short: 2.0" in warning


def test_cut_file_without_a_length_reports_its_broken_frame(mp3, saved):
    assert "about 26 ms could not" in probe(saved(mp3(2, xing=False)[0][:-50])).warning


def test_file_joined_to_a_cut_one_is_whole(mp3, saved, read, id3_tag):
    (first, _), (second, two) = mp3(2), mp3(1)
    path = saved(first[: len(first) // 2], id3_tag(mp3(0.5, 48_000)[0]), second)
    samples, warning = read(path)
    assert samples.shape[1] / 44_100 == pytest.approx(2, abs=0.06)
    np.testing.assert_allclose(samples[:, -44_100:], two, atol=1e-4)
    assert "cut short: 1.0" in warning


@pytest.mark.parametrize("xing", [True, False])
def test_damage_in_the_middle_is_measured_and_moves_nothing(mp3, saved, read, xing):
    content, expected = mp3(4, xing=xing)
    quarter = len(content) // 4
    noise = np.random.default_rng(0).bytes(quarter)
    samples, warning = read(saved(content[:quarter], noise, content[2 * quarter :]))
    np.testing.assert_allclose(samples[:, 100_000:], expected[:, 100_000:], atol=1e-4)
    assert not samples[:, 46_000:86_000].any()
    assert "damaged: about 1.0" in warning


def test_the_encoders_count_places_audio_after_bytes_that_were_taken_out(mp3, saved, read):
    content, expected = mp3(4)
    samples, warning = read(saved(content[:8000], content[16_111:]))
    np.testing.assert_allclose(samples[:, 100_000:], expected[:, 100_000:], atol=1e-4)
    assert "damaged: about 1.0" in warning


def test_a_cut_is_not_counted_into_a_hole(mp3, saved, read):
    content, expected = mp3(6)
    samples, warning = read(saved(content[:8000], bytes(8000), content[16_000:32_111]))
    frames = samples.shape[1]
    np.testing.assert_allclose(samples[:, 100_000:], expected[:, 100_000:frames], atol=1e-4)
    assert "damaged: about 1.0" in warning
    assert "cut short: 2.0" in warning


def test_a_lost_beginning_moves_nothing(mp3, saved, read):
    content, expected = mp3(8, xing=False)
    samples, warning = read(saved(bytes(20_000), content[20_000:]))
    np.testing.assert_allclose(samples[:, 130_000:], expected[:, 130_000:], atol=1e-4)
    assert "damaged: about 2.5" in warning
