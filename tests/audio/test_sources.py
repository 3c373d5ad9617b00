"""Files that are given by their bytes, or as file objects."""

import io
import zipfile

import numpy as np
import pytest
import soundfile

from soundscene.audio import open_audio
from soundscene.errors import AudioError


class Download:
    """Has `read` and nothing else, and gives little at a time."""

    def __init__(self, content):
        self._content = io.BytesIO(content)

    def read(self, size):
        return self._content.read(min(size, 999))


def zipped(content):
    archive = zipfile.ZipFile(io.BytesIO(), "w", zipfile.ZIP_DEFLATED)
    archive.writestr("a", content)
    return archive.open("a")


@pytest.mark.parametrize("form", [bytes, bytearray, memoryview, io.BytesIO, Download, zipped])
@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3"])
def test_every_form_of_a_file_gives_its_samples(chirp, read, form, format):
    content = io.BytesIO()
    soundfile.write(content, chirp(2, channels=2).T, 16_000, format=format)
    expected = soundfile.read(io.BytesIO(content.getvalue()))[0].T
    samples, warning = read(form(content.getvalue()), sample_rate=44_100)
    np.testing.assert_allclose(samples, expected, atol=1e-4)
    assert warning is None


def test_a_model_hears_bytes_and_open_files_as_it_hears_their_path(model, scenes):
    path = scenes / "audio" / "rain-0-0.wav"
    expected = model.predict(path).scores
    assert model.predict(bytearray(path.read_bytes()), sample_rate=44_100).scores == expected
    with path.open("rb") as file:
        file.seek(100)
        assert model.predict(file).scores == expected
        assert file.tell() == 100
    assert model.timeline(path.read_bytes()).segments == model.timeline(path).segments


def test_the_tags_of_bytes_are_read(real_data):
    with open_audio((real_data / "formats/opensoundscape/metadata.wav").read_bytes()) as recording:
        assert recording.metadata["comment"].startswith("Recorded at 10:25:00")


def test_what_is_no_file_of_audio_is_named(read, tmp_path):
    path = tmp_path / "notes.wav"
    path.write_text("notes")
    with path.open() as text, path.open("rb") as binary:
        causes = [(text, "mode 'rb'"), (binary, r"notes\.wav is not audio"), (b"", "is empty")]
        for source, cause in [*causes, (bytes(99_999), "The file is not audio")]:
            with pytest.raises(AudioError, match=cause):
                read(source, sample_rate=16_000)
    with pytest.raises(AudioError, match="not open"):
        read(binary)
