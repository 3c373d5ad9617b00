"""Spectrograms and sound for a page, which may carry them inside as data URLs."""

import io
import struct
import zlib
from base64 import b64encode
from collections.abc import Iterable

import av
import numpy as np

from soundscene.audio import to_mono
from soundscene.timeline.picture import SHADES, Picture

# From quiet to loud. Lightness rises evenly, so it also reads in grey.
RAMP = np.array(
    [(8, 9, 24), (38, 24, 84), (104, 36, 122), (182, 58, 112), (240, 118, 84), (253, 226, 160)]
)
MP3_RATE, MP3_BITS_PER_SECOND = 32_000, 64_000
LISTENING_DB, MOST_GAIN_DB = -24, 45


def png_url(picture: Picture) -> str:
    return _data_url("image/png", png(picture))


def png(picture: Picture) -> bytes:
    bands, columns = picture.shades.shape
    stops, shades = np.linspace(0, SHADES - 1, len(RAMP)), np.arange(SHADES)
    palette = np.stack([np.interp(shades, stops, colour) for colour in RAMP.T], axis=1)
    rows = np.pad(picture.shades[::-1], [(0, 0), (1, 0)])  # Each begins with its filter: none.
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", columns, bands, 8, 3, 0, 0, 0),
        b"PLTE" + palette.astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(rows.tobytes(), 1),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def listening_gain(level_db: float) -> float:
    """The factor that turns quiet audio up. Loud audio stays as it is."""
    return 10 ** (float(np.clip(LISTENING_DB - level_db, 0, MOST_GAIN_DB)) / 20)


def mp3_url(blocks: Iterable[np.ndarray], sample_rate: int, level_db: float) -> str:
    """Mono MP3, which every browser plays. Audio at a low `level_db` is turned up."""
    gain = listening_gain(level_db)
    content = io.BytesIO()
    with av.open(content, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", MP3_RATE, {"compression_level": "7"})
        assert isinstance(stream, av.AudioStream)
        stream.layout, stream.bit_rate = "mono", MP3_BITS_PER_SECOND
        for block in blocks:
            samples = np.clip(to_mono(block) * gain, -1, 1)
            frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
            frame.sample_rate = sample_rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return _data_url("audio/mpeg", content.getvalue())


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
