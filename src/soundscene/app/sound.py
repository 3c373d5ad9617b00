"""A stretch of a recording as a picture, and as a WAV file that exists only as it is sent."""

import math
import struct
from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np
import soxr
from flask import Request, Response
from werkzeug.exceptions import RequestedRangeNotSatisfiable

from soundscene.audio import open_audio, to_mono
from soundscene.audio.channels import main_channels
from soundscene.errors import UsageError
from soundscene.project import Project
from soundscene.reports.media import listening_gain, png
from soundscene.timeline.picture import Painter

HEADER_BYTES = 44
HIGHEST_RATE, MOST_FRAMES = 48_000, 2**31 - 100  # A WAV file ends at 4 GB.
LOUD_SHARE = 0.95  # One slammed door must not keep an hour quiet.
COLUMN_SECONDS = 0.02


def picture_response(project: Project, digest: str, request: Request) -> Response:
    path, start, end, _ = _stretch(project, digest, request)
    with open_audio(path) as recording:
        rate = recording.sample_rate
        painter = Painter(rate, COLUMN_SECONDS)
        for block in recording.blocks(round(start * rate), round(end * rate)):
            painter.add(main_channels(block, surround=recording.surround))
    return Response(png(painter.picture()), mimetype="image/png")


def sound_response(project: Project, digest: str, request: Request) -> Response:
    """Mono and 16 bits, turned up if it is quiet. A browser seeks by asking for a range of it."""
    path, start, end, level_db = _stretch(project, digest, request)
    with open_audio(path) as recording:
        rate = min(recording.sample_rate, HIGHEST_RATE, int(MOST_FRAMES / (end - start)))
    size = HEADER_BYTES + 2 * round((end - start) * rate)
    span = request.range.range_for_length(size) if request.range else (0, size)
    if span is None:
        raise RequestedRangeNotSatisfiable(size)
    first, stop = span
    skipped = max(first - HEADER_BYTES, 0) // 2
    samples = _samples(path, start + skipped / rate, end, rate, listening_gain(level_db))
    header = [] if skipped else [_header(size, rate)]
    # Zeros make up for a length that resampling has rounded.
    pieces = chain(header, samples, repeat(bytes(4096)))
    offset = HEADER_BYTES + 2 * skipped if skipped else 0
    response = Response(_part(pieces, first - offset, stop - first), mimetype="audio/wav")
    response.content_length, response.accept_ranges = stop - first, "bytes"
    if request.range:
        response.status_code, response.content_range = 206, f"bytes {first}-{stop - 1}/{size}"
    return response


def _stretch(project: Project, digest: str, request: Request) -> tuple[str, float, float, float]:
    """The file, the start, the end and the level. By default it is the whole recording."""
    path, corpus = project.recordings.path_of(digest), project.embedder.corpus
    if corpus is None or (windows := corpus.by_recording.get(digest)) is None:
        raise UsageError("That recording is not embedded yet. Try again in a moment.")
    finished = project.embedder.finished.get(digest)
    seconds = finished.seconds if finished and finished.seconds else float(corpus.end[windows[-1]])
    start = request.args.get("start", 0.0, float)
    end = min(request.args.get("end", math.inf, float), seconds)
    if not 0 <= start <= end - 0.1:
        raise UsageError(f"The recording has no stretch from {start:g} s to {end:g} s.")
    near = windows[(corpus.end[windows] > start - 0.5) & (corpus.start[windows] < end)]
    inside = near[(corpus.start[near] >= start - 0.01) & (corpus.end[near] <= end + 0.01)]
    levels = corpus.level_db[inside if len(inside) else near]
    return path, start, end, float(np.quantile(levels, LOUD_SHARE))


def _samples(path: str, start: float, end: float, rate: int, gain: float) -> Iterator[bytes]:
    with open_audio(path) as recording:
        own = recording.sample_rate
        stream = soxr.ResampleStream(own, rate, 1) if own != rate else None
        offset = None
        for block in recording.blocks(round(start * own), round(end * own)):
            mono = to_mono(main_channels(block, surround=recording.surround))[0]
            offset = mono.mean() if offset is None else offset  # Turned up, it would clip.
            mono = np.float32(gain) * (mono - offset)
            mono = stream.resample_chunk(mono) if stream else mono
            yield np.rint(32767 * np.clip(mono, -1, 1)).astype("<i2").tobytes()


def _header(size: int, rate: int) -> bytes:
    form = b"WAVEfmt ", 16, 1, 1, rate, 2 * rate, 2, 16
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", size - 8, *form, b"data", size - HEADER_BYTES)


def _part(pieces: Iterator[bytes], skip: int, count: int) -> Iterator[bytes]:
    while count:
        whole = next(pieces)
        piece, skip = whole[skip : skip + count], max(skip - len(whole), 0)
        count -= len(piece)
        yield piece
