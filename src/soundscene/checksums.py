"""Bytes that end in a checksum, for what can be made again if it is found damaged."""

from xxhash import xxh3_64

CHECKSUM_BYTES = 8


def with_checksum(content: bytes, key: str) -> bytes:
    """The checksum covers `key` too, so that intact content under the wrong name is noticed."""
    return content + _checksum(content, key)


def verified(stored: memoryview, key: str) -> memoryview | None:
    """The content, without a copy; None if it is damaged."""
    content = stored[:-CHECKSUM_BYTES]
    return content if stored[-CHECKSUM_BYTES:] == _checksum(content, key) else None


def _checksum(content: bytes | memoryview, key: str) -> bytes:
    checksum = xxh3_64(key.encode())
    checksum.update(content)
    return checksum.digest()
