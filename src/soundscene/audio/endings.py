"""Count the bytes at a file's end that were not decoded, and are no index, tag or padding."""

import re

from soundscene.audio.file_view import FileView
from soundscene.audio.holes import BARE_FORMATS
from soundscene.audio.joins import SLACK_BYTES
from soundscene.audio.tags import TAG_STARTS, past_tags

LARGEST_PAGE_BYTES = 65_307
LAST_PAGE = 0b100
_PAGE = re.compile(rb"OggS\0")
_TAG = re.compile(b"|".join(TAG_STARTS))


def unread_bytes(
    file: FileView, format: str, stated: int | None, last_packet: range, *, failed: bool
) -> int:
    """`stated` is the size in its header. `failed` says that decoding did, after `last_packet`."""
    if format == "ogg":
        end, finished = _last_page(file, last_packet.start)
        if not finished:
            return max(file.size - past_tags(file, end), 0)
        failed = False
    elif format == "flac" and not failed:
        end = _flac_end(file, last_packet)
    elif stated or failed or format in BARE_FORMATS:
        end = max(stated or 0, last_packet.stop)
    else:  # What follows may be an index or a picture.
        return 0
    end = past_tags(file, end)
    is_real = file.size - end > SLACK_BYTES and (failed or any(file.read_at(end, SLACK_BYTES)))
    return file.size - end if is_real else 0


def _last_page(file: FileView, near: int) -> tuple[int, bool]:
    """Where the last whole page ends, and whether it says that it is the last."""
    end, finished = near, False
    for offset in file.find(_PAGE, max(near - 2 * LARGEST_PAGE_BYTES, 0)):
        head = file.read_at(offset, 27 + 255)
        count = int.from_bytes(head[26:27])
        if (stop := offset + 27 + count + sum(head[27 : 27 + count])) <= file.size:
            end, finished = stop, bool(head[5] & LAST_PAGE)
    return end, finished


def _flac_end(file: FileView, last_packet: range) -> int:
    """FFmpeg's last packet takes in whatever follows the last frame."""
    largest_frame = int.from_bytes(file.read_at(15, 3))
    if not largest_frame:
        return file.size
    frame = file.part(last_packet.start, last_packet.start + largest_frame + len(b"APETAGEX"))
    tags = (past_tags(file, last_packet.start + offset) for offset in frame.find(_TAG))
    return max([last_packet.start + largest_frame, *tags])
