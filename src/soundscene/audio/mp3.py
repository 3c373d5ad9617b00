"""Decode MP3 from an index of its frames."""

from collections.abc import Iterator

import av
import numpy as np

from soundscene.audio.decoder import cut_short, damaged, duration
from soundscene.audio.file_view import FileView
from soundscene.audio.frames import Piece, conform, gather, silence
from soundscene.audio.mpeg import LOST, MAX_FRAME_BYTES, Part, parse_header

# A frame's data may begin 511 bytes before it, which at the lowest bit rates is many frames.
LEAD_IN_FRAMES = 32


class Mp3Decoder:
    seekable_seconds = 0.0  # Each opening reads the whole file for its index.

    def __init__(self, file: FileView, parts: list[Part]) -> None:
        self._file, self._parts = file, parts
        self.sample_rate = parts[0].form.sample_rate
        self.channels = max(part.form.channels for part in parts)
        self.problems = _losses(parts, lost=0.0)
        self.surround, self.has_gaps = False, any(part.lost_frames for part in parts)
        self._failed_seconds = 0.0

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        position, self._failed_seconds = 0, 0.0
        for part in self._parts:
            ratio = part.form.sample_rate / self.sample_rate
            end = position + round(part.samples / ratio)
            if end > start:
                position, skip = max(position, start), round(max(start - position, 0) * ratio)
                pieces = self._pieces(part, part.delay + skip, part.delay + part.samples)
                name = self._file.name
                for block in conform(pieces, self.sample_rate, self.channels, name):
                    yield position, block
                    position += block.shape[1]
            position = end
        yield position, np.empty((self.channels, 0), np.float32)

    def _pieces(self, part: Part, start: int, stop: int) -> Iterator[Piece]:
        first = max(start // part.form.frame_samples - LEAD_IN_FRAMES, 0)
        position = first * part.form.frame_samples
        for samples, rate in gather(self._frames(part, first)):
            yield samples[:, max(start - position, 0) : max(stop - position, 0)], rate
            position += samples.shape[1]

    def _frames(self, part: Part, first: int) -> Iterator[av.AudioFrame]:
        form = part.form
        codec = av.Codec("mp3float" if form.layer == 3 else "mp2float").create("audio")
        for offset in memoryview(part.offsets)[first:]:
            if offset == LOST:
                yield from silence(form.frame_samples, form.sample_rate)
                continue
            data = self._file.read_at(offset, MAX_FRAME_BYTES)
            header = parse_header(data[:4])
            try:
                frames = codec.decode(av.Packet(data[: header[1]])) if header else []
            except av.FFmpegError:
                frames = []
            if not frames:
                self._failed_seconds += form.frame_samples / form.sample_rate
                self.problems = _losses(self._parts, lost=self._failed_seconds)
            yield from frames or silence(form.frame_samples, form.sample_rate)


def _losses(parts: list[Part], *, lost: float) -> list[str]:
    found = claimed = 0.0
    for part in parts:
        frames, frame_seconds = len(part.offsets), part.form.frame_samples / part.form.sample_rate
        found += frames * frame_seconds
        lost += part.lost_frames * frame_seconds
        # Encoders differ on whether the count includes the frame that holds it.
        if (part.claimed_frames or 0) > frames + 1:
            claimed += (part.claimed_frames or 0) * frame_seconds
            continue
        claimed += frames * frame_seconds
        if part.broken_end_bytes and (part.claimed_frames or frames + 1) > frames:
            per_byte = max(frames - part.lost_frames, 1) / part.frame_bytes
            lost += max(part.broken_end_bytes * per_byte, 1) * frame_seconds
    problems = [damaged(f"about {duration(lost)}")] if lost else []
    if claimed > found:
        problems.append(cut_short(duration(claimed - found), duration(claimed)))
    return problems
