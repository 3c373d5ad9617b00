"""Take a file apart into packets with FFmpeg, and carry on where damage makes it give up."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeAlias, cast

import av
from av.container import InputContainer

from soundscene.audio.file_view import FileView
from soundscene.errors import AudioError

Packet: TypeAlias = "av.Packet[av.AudioStream]"

# With any format or protocol allowed, a playlist named like a recording would open other files.
OPTIONS = {
    "format_whitelist": "wav,w64,flac,aiff,caf,au,nistsphere,wv,ape,tta,mp3,aac,ac3,eac3,"
    "ogg,amr,asf,mov,matroska,avi,mpegts,mpeg",
    "protocol_whitelist": "none",
    "ignore_length": "1",  # of a WAV file, whose true end is found beforehand
}
TRIES_IN_ONE_PLACE = 100
# These demuxers do not look for their next block by themselves.
_BLOCK_STARTS = {"wv": re.compile(rb"wvpk")}


def open_container(reader: Any, **options: str) -> InputContainer:
    """`reader` has `read`, and for a file also `seek` and `tell`."""
    return av.open(reader, "r", container_options=OPTIONS | options, metadata_errors="replace")


class _Cursor:
    """A file without its name, so that the content alone decides the format."""

    def __init__(self, file: FileView) -> None:
        self._file, self._position = file, 0

    def read(self, count: int) -> bytes:
        data = self._file.read_at(self._position, count)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int) -> int:
        self._position = max(offset + (0, self._position, self._file.size)[whence], 0)
        return self._position

    def tell(self) -> int:
        return self._position


class Demuxer:
    def __init__(self, file: FileView) -> None:
        self.file, self._cursor = file, _Cursor(file)
        self.container = self._open()
        self.format = self.container.format.name.split(",")[0]
        if self.format == "aac":
            # Its parser is not needed, and hides where in the file a packet was found.
            self.close()
            self.container = self._open(fflags="+noparse")

    def _open(self, **options: str) -> InputContainer:
        self._cursor.seek(0, 0)
        try:
            return open_container(self._cursor, **options)
        except (av.FFmpegError, EOFError) as error:
            raise AudioError(
                f"{self.file.name} is not audio in a known format, or its header is damaged. "
                "Check that it plays, and convert it to WAV or FLAC."
            ) from error

    def close(self) -> None:
        self.container.close()

    def audio_stream(self) -> av.AudioStream:
        """The first that FFmpeg can decode."""
        streams = self.container.streams.audio
        for stream in streams:
            if stream.codec_context is not None:
                stream.codec_context.thread_count = 1
                # Unchecked, a damaged frame decodes as loud noise.
                if self.format in ("flac", "wv"):
                    stream.codec_context.options = {"err_detect": "crccheck+explode"}
                return stream
        cause = "audio in an unknown encoding" if streams else "no audio track"
        raise AudioError(f"{self.file.name} has {cause}. Use a recording in WAV, FLAC, MP3 or AAC.")

    def packets(self, stream: av.AudioStream) -> Iterator["Packet | None"]:
        """The stream's packets, with an empty one at the end, and None for each failed search."""
        tries: Counter[int] = Counter()
        packet, searched = None, 0
        while tries[self._cursor.tell()] < TRIES_IN_ONE_PLACE:
            try:
                for packet in self.container.demux(stream):
                    yield packet
                return
            except IndexError:  # PyAV's, at the end of a file in which a stream appeared midway.
                break
            except av.FFmpegError:
                yield None
            tries[self._cursor.tell()] += 1
            if pattern := _BLOCK_STARTS.get(self.format):
                after = max(searched, (packet and packet.pos) or 0) + 1
                if not (searched := next(self.file.find(pattern, after), 0)):
                    break
                self.container.seek(searched, unsupported_byte_offset=True)
        yield cast(Packet, av.Packet())
