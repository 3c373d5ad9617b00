"""Decode compressed audio, and the sound of videos, with FFmpeg through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from soundscene.audio.decoder import Decoder, cut_short, damaged, duration
from soundscene.audio.frames import conform, gather, silence
from soundscene.audio.identity import name_of, read_at, size_of
from soundscene.audio.mp3 import Mp3Decoder
from soundscene.audio.mpeg import index_parts
from soundscene.audio.samples import check_channels, checked_rate
from soundscene.audio.tags import HEAD_BYTES, tag_bytes
from soundscene.errors import AudioError

# With any format or protocol allowed, a playlist named like a recording would open other files.
OPTIONS = {
    "format_whitelist": "wav,w64,flac,aiff,caf,au,nistsphere,wv,ape,tta,mp3,aac,ac3,eac3,"
    "ogg,amr,asf,mov,matroska,avi,mpegts,mpeg",
    "protocol_whitelist": "none",
    "ignore_length": "1",  # of a WAV file, whose true end is found beforehand
}
# Timestamps there count samples, or milliseconds in Matroska. Elsewhere they may be estimates.
SEEKABLE = {"flac", "ogg", "mov", "matroska", "wav", "w64", "aiff", "caf", "au", "wv", "ape", "tta"}
STATES_LENGTH = SEEKABLE - {"wav"}
# Lossy decoders need what came just before. A seek into damage or the last frames may fail.
LEAD_INS_SECONDS = (1.0, 60.0)
SLACK_SECONDS = 0.25  # Codec delay and clock jitter move lengths and timestamps by less.
LEAST_LOSS_SECONDS = 0.02  # about one packet
MAX_GAP_SECONDS = 60


class _Excerpt:
    """Part of a file, without its name, so that the content alone decides the format."""

    def __init__(self, file: BinaryIO, span: range) -> None:
        self._file, self._span, self._position = file, span, 0

    def read(self, count: int) -> bytes:
        wanted = self._span[self._position : self._position + count]
        data = read_at(self._file, wanted.start, len(wanted))
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int) -> int:
        self._position = max(offset + (0, self._position, len(self._span))[whence], 0)
        return self._position

    def tell(self) -> int:
        return self._position


def _open(file: BinaryIO, span: range) -> InputContainer:
    try:
        excerpt = _Excerpt(file, span)
        return av.open(excerpt, "r", container_options=OPTIONS, metadata_errors="replace")
    except (av.FFmpegError, EOFError) as error:
        raise AudioError(
            f"{name_of(file.name)} is not audio in a known format, or its header is damaged. "
            "Check that it plays, and convert it to WAV or FLAC."
        ) from error


def read_tags(file: BinaryIO) -> dict[str, str]:
    """The tags of the container and of its first audio stream."""
    with suppress(AudioError), _open(file, range(size_of(file))) as container:
        streams = container.streams.audio
        return {**(streams[0].metadata if streams else {}), **container.metadata}
    return {}


@contextmanager
def compressed_decoder(file: BinaryIO, end: int) -> Iterator[Decoder]:
    """A decoder for the first `end` bytes of the file."""
    # FFmpeg does not look past a large tag, such as one with a picture, to tell the format.
    span = range(tag_bytes(read_at(file, 0, HEAD_BYTES)), end)
    with ExitStack() as containers:

        def reopen() -> InputContainer:
            containers.close()
            return containers.enter_context(_open(file, span))

        container = reopen()
        parts = index_parts(file) if container.format.name == "mp3" else []
        yield Mp3Decoder(file, parts) if parts else ContainerDecoder(container, reopen, file.name)


class ContainerDecoder:
    """The first audio stream that FFmpeg can decode."""

    def __init__(
        self, container: InputContainer, reopen: Callable[[], InputContainer], path: str
    ) -> None:
        self._open, self._name = reopen, name_of(path)
        self._format = container.format.name.split(",")[0]
        self.problems: list[str] = []
        self._lost_seconds = self._broken_end_seconds = 0.0
        self._slack_seconds = 1e-6 if self._format == "flac" else SLACK_SECONDS
        stream = self._stream(container)
        self._claimed_seconds = _claimed_seconds(stream) if self._format in STATES_LENGTH else None
        frames = self._decode(stream)
        first = next(frames, None)
        if first is None and self._broken_end_seconds:
            raise AudioError(f"{self._name} is too damaged to decode. Copy or export it again.")
        # Headers can be wrong about both: HE-AAC doubles its rate and may double its channels.
        self.sample_rate = checked_rate((first or stream).sample_rate, self._name)
        self.channels = (first or stream).layout.nb_channels
        check_channels(self.channels, self._name)
        self._origin_seconds = (first.time if first else None) or 0.0
        self._unread: Iterator[av.AudioFrame] | None = chain([first] if first else [], frames)

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        seeks = (self._seek(start, lead_in) for lead_in in LEAD_INS_SECONDS)
        position, frames = next(filter(None, seeks), None) or (0, self._from_beginning())
        for block in conform(gather(frames), self.sample_rate, self.channels, self._name):
            self._report()
            yield position, block
            position += block.shape[1]
        found, claimed = position / self.sample_rate, self._claimed_seconds or 0.0
        if claimed - found > self._slack_seconds:
            self._report(cut_short(duration(claimed - found), duration(claimed)))
        else:
            # FLAC's length is exact, so what fails after all of it is a tag, not audio.
            if not (claimed and self._format == "flac"):
                self._lost_seconds += self._broken_end_seconds
            self._report()

    def _report(self, *others: str) -> None:
        loss = [damaged(f"at least {duration(self._lost_seconds)}")] if self._lost_seconds else []
        self.problems = [*loss, *others]

    def _from_beginning(self) -> Iterator[av.AudioFrame]:
        unread, self._unread = self._unread, None
        return unread or self._decode(self._reopen())

    def _seek(self, start: int, lead_in: float) -> tuple[int, Iterator[av.AudioFrame]] | None:
        """The frames from shortly before `start` and their position, if the format can tell it."""
        seconds = min(start / self.sample_rate, self._claimed_seconds or np.inf) - lead_in
        if seconds <= lead_in or self._format not in SEEKABLE:
            return None
        stream = self._reopen()
        assert isinstance(stream.container, InputContainer)
        try:
            target = int((self._origin_seconds + seconds) / (stream.time_base or 1))
            stream.container.seek(target, stream=stream)
        except (av.FFmpegError, OverflowError):
            return None
        frames = self._decode(stream)
        first = next(frames, None)
        if first is None or first.time is None or first.sample_rate != self.sample_rate:
            return None
        position = round((first.time - self._origin_seconds) * self.sample_rate)
        return (position, chain([first], frames)) if 0 <= position <= start else None

    def _reopen(self) -> av.AudioStream:
        self._unread, self._lost_seconds, self._broken_end_seconds = None, 0.0, 0.0
        return self._stream(self._open())

    def _stream(self, container: InputContainer) -> av.AudioStream:
        for stream in container.streams.audio:
            if stream.codec_context is not None:
                stream.codec_context.thread_count = 1
                if self._format == "flac":  # Unchecked, a damaged frame decodes as loud noise.
                    stream.codec_context.options = {"err_detect": "crccheck+explode"}
                return stream
        cause = "audio in an unknown encoding" if container.streams.audio else "no audio track"
        raise AudioError(f"{self._name} has {cause}. Use a recording in WAV, FLAC, MP3 or AAC.")

    def _decode(self, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
        """The stream's frames, with silence in place of those that are lost between others."""
        due_seconds, failed_seconds = None, 0.0
        for packet in self._packets(stream):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                ticks = packet.duration if packet else None
                failed_seconds += (
                    float((ticks or 0) * (stream.time_base or 0)) or LEAST_LOSS_SECONDS
                )
                continue
            for frame in frames:
                # Parsers drop damaged stretches without a word; only the timestamps tell.
                time = due_seconds if frame.pts is None else frame.time
                jump = 0.0 if time is None or due_seconds is None else time - due_seconds
                if gap := jump if jump > self._slack_seconds else failed_seconds:
                    self._lost_seconds += gap
                    filled = round(min(gap, MAX_GAP_SECONDS) * frame.sample_rate)
                    yield from silence(filled, frame.sample_rate)
                yield frame
                due_seconds = None if time is None else time + frame.samples / frame.sample_rate
                failed_seconds = 0.0
        self._broken_end_seconds += failed_seconds

    def _packets(self, stream: av.AudioStream) -> Iterator["av.Packet[av.AudioStream] | None"]:
        assert isinstance(stream.container, InputContainer)
        try:
            yield from stream.container.demux(stream)
        except (av.FFmpegError, IndexError):  # PyAV's IndexError: a stream appeared midway.
            self._broken_end_seconds += LEAST_LOSS_SECONDS
            yield None


def _claimed_seconds(stream: av.AudioStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    container = stream.container
    assert isinstance(container, InputContainer)
    alone = len(container.streams) == 1
    return container.duration / av.time_base if alone and container.duration else None
