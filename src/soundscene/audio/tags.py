"""Recognise the tags that programs put before, after and between audio, so that none is played."""

from soundscene.audio.file_view import FileView

TAG_STARTS = (b"ID3", b"TAG", b"APETAGEX")
HEAD_BYTES = 32


def tag_bytes(head: bytes) -> int:
    """The length of the ID3 or APE tag that begins with these HEAD_BYTES bytes, or 0."""
    if head[:3] == b"ID3" and len(head) >= 10 and 2 <= head[3] <= 4 and max(head[6:10]) < 128:
        body = head[6] << 21 | head[7] << 14 | head[8] << 7 | head[9]
        return body + (20 if head[5] & 0x10 else 10)
    if head[:8] == b"APETAGEX" and len(head) >= HEAD_BYTES:
        is_header = head[23] & 0x20
        return HEAD_BYTES + (int.from_bytes(head[12:16], "little") if is_header else 0)
    return 128 if head[:3] == b"TAG" else 0


def past_tags(file: FileView, offset: int) -> int:
    """The first byte from `offset` on that is in no tag."""
    while length := tag_bytes(file.read_at(offset, HEAD_BYTES)):
        offset += length
    return offset
