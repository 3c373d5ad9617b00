"""Decode compressed audio, and the sound of videos, with FFmpeg through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain

import av
import numpy as np

from soundscene.audio.decoder import Decoder, cut_short, damaged, duration, unread
from soundscene.audio.demuxing import Demuxer
from soundscene.audio.endings import unread_bytes
from soundscene.audio.file_view import FileView
from soundscene.audio.frames import conform, gather, sample_layout
from soundscene.audio.gap_filling import LEAST_LOSS_SECONDS, SLACK_SECONDS, GapFiller
from soundscene.audio.holes import has_index
from soundscene.audio.joins import SLACK_BYTES, stated_size
from soundscene.audio.mp3 import Mp3Decoder
from soundscene.audio.mpeg import index_parts
from soundscene.audio.tags import past_tags
from soundscene.errors import AudioError

# Timestamps there count samples, or milliseconds in Matroska. Elsewhere they may be estimates.
SEEKABLE = {"flac", "ogg", "mov", "matroska", "wav", "w64", "aiff", "caf", "au", "wv", "ape", "tta"}
STATES_LENGTH = SEEKABLE - {"wav"}
GUESSED_LENGTH = {"asf", "caf", "w64"}  # from the size of the file, where that is not as stated
# Lossy decoders need what came just before. A seek into damage or the last frames may fail.
LEAD_INS_SECONDS = (1.0, 60.0)


def read_tags(file: FileView) -> dict[str, str]:
    """The tags of the container and of its first audio stream, and its `duration` in seconds."""
    with suppress(AudioError), closing(Demuxer(file)) as demuxer:
        container, streams = demuxer.container, demuxer.container.streams.audio
        length = {"duration": str(container.duration / av.time_base)} if container.duration else {}
        return {**(streams[0].metadata if streams else {}), **container.metadata, **length}
    return {}


@contextmanager
def compressed_decoder(file: FileView, problems: list[str]) -> Iterator[Decoder]:
    """`problems` are those that are known from the header."""
    # FFmpeg does not look past a large tag, such as one with a picture, to tell the format.
    audio = file.part(past_tags(file, 0), file.size)
    with ExitStack() as demuxers:

        def reopen() -> Demuxer:
            demuxers.close()
            return demuxers.enter_context(closing(Demuxer(audio)))

        demuxer = reopen()
        parts = index_parts(file) if demuxer.format == "mp3" else []
        yield Mp3Decoder(file, parts) if parts else ContainerDecoder(demuxer, reopen, problems)


class ContainerDecoder:
    def __init__(self, demuxer: Demuxer, reopen: Callable[[], Demuxer], known: list[str]) -> None:
        self._reopen, self._file, self._format = reopen, demuxer.file, demuxer.format
        self._known = self.problems = known
        self.has_gaps = False
        self._slack_seconds = 1e-6 if self._format == "flac" else SLACK_SECONDS
        stream, name = demuxer.audio_stream(), self._file.name
        self._claimed_seconds = _claimed_seconds(demuxer, stream)
        frames = self._decode(demuxer, stream)
        first = next(frames, None)
        if first is None and (self._filler.failed_seconds or self._filler.broken):
            raise AudioError(f"{name} is too damaged to decode. Copy or export it again.")
        # Headers can be wrong about both: HE-AAC doubles its rate and may double its channels.
        self.sample_rate, self.channels, self.surround = sample_layout(first or stream, name)
        codec = stream.codec_context.codec
        exact = self._format in SEEKABLE - {"matroska"} and codec.lossless and not codec.lossy
        self.seekable_seconds = (self._claimed_seconds or 0.0) if exact else 0.0
        self._origin_seconds = (first.time if first else None) or 0.0
        self._unread: Iterator[av.AudioFrame] | None = chain([first] if first else [], frames)

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        seeks = (self._seek(start, lead_in) for lead_in in LEAD_INS_SECONDS)
        position, frames = next(filter(None, seeks), None) or (0, self._from_beginning())
        for block in conform(gather(frames), self.sample_rate, self.channels, self._file.name):
            self._report()
            yield position, block
            position += block.shape[1]
        self._report_end(position / self.sample_rate)

    def _report(self, *others: str, more_seconds: float = 0.0) -> None:
        filler = self._filler
        self.has_gaps = filler.lost_seconds > 0
        lost = filler.lost_seconds + more_seconds
        loss = [damaged(f"{filler.precision} {duration(lost)}")] if lost else []
        if filler.unfilled_seconds:
            loss.append(
                f"has a gap too long to believe: {duration(filler.unfilled_seconds)} of it "
                "are left out of later times."
            )
        self.problems = [*self._known, *loss, *others]

    def _report_end(self, found_seconds: float) -> None:
        file, filler, claimed = self._file, self._filler, self._claimed_seconds or 0.0
        stated = None if self._format == "wav" else stated_size(file)
        failed = filler.broken or filler.failed_seconds > 0
        unread_end = unread_bytes(file, self._format, stated, filler.last_packet, failed=failed)
        if unread_end and self._format == "ogg":
            claimed = 0.0  # It comes from the last page, and without that is a guess.
        if claimed - found_seconds > self._slack_seconds:
            self._report(cut_short(duration(claimed - found_seconds), duration(claimed)))
        elif stated and stated - file.size > SLACK_BYTES and not claimed:
            self._report(cut_short(f"{stated - file.size:,}", f"{stated:,} bytes"))
        elif unread_end:
            self._report(unread(unread_end))
        elif failed and not (claimed and self._format == "flac"):
            # FLAC's length is exact, so what fails after all of it is a tag, not audio.
            self._report(more_seconds=filler.failed_seconds or LEAST_LOSS_SECONDS)
        else:
            self._report()

    def _from_beginning(self) -> Iterator[av.AudioFrame]:
        unread, self._unread = self._unread, None
        if unread:
            return unread
        demuxer = self._reopen()
        return self._decode(demuxer, demuxer.audio_stream())

    def _seek(self, start: int, lead_in: float) -> tuple[int, Iterator[av.AudioFrame]] | None:
        """The frames from shortly before `start` and their position, if the format can tell it."""
        seconds = min(start / self.sample_rate, self._claimed_seconds or np.inf) - lead_in
        if seconds <= lead_in or self._format not in SEEKABLE:
            return None
        demuxer, self._unread = self._reopen(), None
        stream = demuxer.audio_stream()
        try:
            target = int((self._origin_seconds + seconds) / (stream.time_base or 1))
            demuxer.container.seek(target, stream=stream)
        except (av.FFmpegError, OverflowError):
            return None
        frames = self._decode(demuxer, stream)
        first = next(frames, None)
        if first is None or first.time is None or first.sample_rate != self.sample_rate:
            return None
        position = round((first.time - self._origin_seconds) * self.sample_rate)
        return (position, chain([first], frames)) if 0 <= position <= start else None

    def _decode(self, demuxer: Demuxer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
        self._filler = GapFiller(demuxer, stream, self._slack_seconds, self._claimed_seconds or 0.0)
        return self._filler.frames()


def _claimed_seconds(demuxer: Demuxer, stream: av.AudioStream) -> float | None:
    container, tick = demuxer.container, stream.time_base or 0
    alone = len(container.streams) == 1
    if demuxer.format == "avi":  # Its index comes last, so with one the file is whole.
        return None if has_index(stream) or stream.frames >= 2**30 else float(stream.frames * tick)
    if demuxer.format in GUESSED_LENGTH:
        if not alone or stated_size(demuxer.file) != demuxer.file.size:
            return None
    elif demuxer.format not in STATES_LENGTH:
        return None
    if stream.duration and tick:
        return float(stream.duration * tick)
    return container.duration / av.time_base if alone and container.duration else None
