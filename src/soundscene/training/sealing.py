"""Bytes that end in a checksum, for what training can make again if it is found damaged."""

from xxhash import xxh3_64

CHECKSUM_BYTES = 8


def seal(content: bytes, key: str) -> bytes:
    """The checksum covers `key` too, so that intact content under the wrong name is noticed."""
    return content + _checksum(content, key)


def unseal(sealed: memoryview, key: str) -> memoryview | None:
    """The content, without a copy; None if it is damaged."""
    content = sealed[:-CHECKSUM_BYTES]
    return content if sealed[-CHECKSUM_BYTES:] == _checksum(content, key) else None


def _checksum(content: bytes | memoryview, key: str) -> bytes:
    checksum = xxh3_64(key.encode())
    checksum.update(content)
    return checksum.digest()
