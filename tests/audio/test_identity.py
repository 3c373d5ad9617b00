import os

import pytest
import xxhash

from soundscene.audio import file_digest
from soundscene.errors import AudioError


def test_digest_follows_the_bytes(tmp_path):
    path = tmp_path / "a.wav"
    for second, content in enumerate([b"a" * 600_000, b"a" * 599_999 + b"b"]):
        path.write_bytes(content)
        os.utime(path, (second, second))
        assert file_digest(path) == xxhash.xxh3_128_hexdigest(content)


def test_an_unchanged_file_is_hashed_once(tmp_path, monkeypatch):
    (tmp_path / "a.wav").write_bytes(b"a")
    digest = file_digest(tmp_path / "a.wav")
    monkeypatch.delattr(xxhash, "xxh3_128")
    assert file_digest(str(tmp_path / "a.wav")) == digest


def test_missing_file_is_named(tmp_path):
    with pytest.raises(AudioError, match=r"a\.wav does not exist"):
        file_digest(tmp_path / "a.wav")
