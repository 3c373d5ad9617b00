import shutil
import subprocess

import av
import numpy as np
import pytest

from soundscene.audio import open_audio, write_wav


@pytest.fixture(scope="session")
def chirp():
    """Makes audio that no shift maps onto itself, and that lossy codecs keep well."""

    def make(seconds, rate=16_000, channels=1):
        time = np.arange(round(seconds * rate)) / rate
        pitches = 200 + 70 * np.arange(channels)[:, None]
        samples = 0.4 * np.sin(2 * np.pi * (pitches + 20 * time) * time)
        return (np.rint(samples * 32768) / 32768).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def error_db():
    """Gives the error relative to the expected signal, at the best shift up to `slack` frames."""

    def error_db(samples, expected, slack=0):
        shifted = (np.roll(samples, shift, axis=1) for shift in range(-slack, slack + 1))
        errors = [np.mean((each - expected)[:, slack : -slack or None] ** 2) for each in shifted]
        return 10 * np.log10((min(errors) + 1e-30) / (np.mean(expected**2) + 1e-20))

    return error_db


@pytest.fixture(scope="session")
def read():
    """Gives all the samples of a source, and its warning."""

    def read(source, start=0, stop=None, **options):
        with open_audio(source, **options) as recording:
            empty = np.empty((recording.channels, 0), np.float32)
            return np.hstack([empty, *recording.blocks(start, stop)]), recording.warning

    return read


@pytest.fixture(scope="session")
def encode():
    """Writes a file with FFmpeg, in the container that its name implies."""

    def encode(path, samples, rate, codec, *, video=False, tags=None, options=None):
        with av.open(str(path), "w", options=options) as container:
            container.metadata.update(tags or {})
            if video:
                picture = container.add_stream("mpeg4", rate=1, width=32, height=32)
            if samples is not None:
                layout = "mono" if len(samples) == 1 else "stereo"
                sound = container.add_stream(codec, rate=rate, layout=layout)
                frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout=layout)
                frame.sample_rate, frame.pts = rate, 0
                container.mux(sound.encode(frame) + sound.encode())
            if video:
                black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                container.mux(picture.encode(black) + picture.encode())
        return path

    return encode


@pytest.fixture(scope="session")
def id3_tag():
    """Wraps bytes in an ID3v2 tag, as a private frame."""

    def wrap(content):
        body = b"PRIV" + (len(content) + 2).to_bytes(4) + b"\0\0x\0" + content
        return b"ID3\3\0\0" + bytes(len(body) >> shift & 127 for shift in (21, 14, 7, 0)) + body

    return wrap


@pytest.fixture(scope="session")
def converted(tmp_path_factory):
    """Gives 100 s of noise at 16 kHz as the bytes that the ffmpeg program makes of it."""
    if not shutil.which("ffmpeg"):
        pytest.skip("the ffmpeg program is not installed")
    folder = tmp_path_factory.mktemp("converted")
    write_wav(folder / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 1_600_000), 16_000)

    def convert(options, seconds=100):
        """`options` end with the name of the file, or with `pipe:`."""
        *options, name = options.split()
        command = ["ffmpeg", "-v", "error", "-y", "-i", "noise.wav", *options, "-t", str(seconds)]
        piped = subprocess.check_output([*command, name], cwd=folder)
        return piped or (folder / name).read_bytes()

    return convert
