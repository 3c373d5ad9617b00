"""Find an encoder by name: in the user's folder, in the cache, or at its makers'."""

import hashlib
import os
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from soundscene.cache import cache_root
from soundscene.download import ChecksumError, download_at_once
from soundscene.encoders.encoder import Encoder
from soundscene.errors import ModelError, SoundsceneError, UsageError, suggestion
from soundscene.systems.schema import OwnEncoder

FOLDER_VARIABLE = "SOUNDSCENE_ENCODERS"
PATIENCE = 5  # seconds


class Release(NamedTuple):
    url: str
    sha256: str
    size: int


_EFFICIENTAT = "https://github.com/fschmid56/EfficientAT/releases/download/v0.0.1"
PRETRAINED = {
    "mn04": Release(
        f"{_EFFICIENTAT}/mn04_as_mAP_432.pt",
        "899a8c6217063f6941793102a2780b3dd788ab11fce468d9cf5f0577c453321c",
        4_066_513,
    ),
    "mn10": Release(
        f"{_EFFICIENTAT}/mn10_as_mAP_471.pt",
        "0bd7dc2443af498c289a2e739f02ebb515d6aa3fd3ab9db539c86123ae368a4e",
        19_708_753,
    ),
}


class EncoderUnavailable(ModelError):
    """The file is not here, and cannot be downloaded. A damaged one is a plain `ModelError`."""


def load_encoder(name: str | OwnEncoder) -> Encoder:
    # These import onnx, which is slow to load and which no prediction needs.
    from soundscene.encoders import efficientat, statistics
    from soundscene.encoders.own import own_encoder

    if isinstance(name, OwnEncoder):
        return own_encoder(Path(name.file), name.sample_rate, name.output).checked()
    if name == "statistics":
        return Encoder(name, "", statistics.INPUTS, statistics.PARTS, statistics.convert)
    if name not in PRETRAINED:
        raise UsageError(
            f"There is no encoder {name}. {suggestion(name, [*PRETRAINED, 'statistics'])} "
            'Name your own as { file = "encoder.onnx", sample_rate = 16000 }.'
        )
    path, digest = _find(PRETRAINED[name])
    licence = Path(__file__).with_name("EfficientAT-LICENSE.txt").read_text(encoding="utf-8")
    convert = partial(efficientat.convert, path)
    encoder = Encoder(name, digest, efficientat.INPUTS, efficientat.PARTS, convert, licence)
    try:
        return encoder.checked()
    except ModelError as error:
        if str(path) in str(error):
            raise
        raise ModelError(f"{path} has tensors of the wrong shapes. Replace it. {error}") from error


def _find(release: Release) -> tuple[Path, str]:
    """The file and its digest. One in the user's own folder is their choice, and may have any."""
    name, own = release.url.rpartition("/")[2], os.environ.get(FOLDER_VARIABLE)
    if own and (path := Path(own, name).absolute()).is_file():
        return path, _sha256(path)
    path = cache_root() / "encoders" / name
    folder = own or f"{path.parent}, or in a folder that {FOLDER_VARIABLE} names"
    if not path.is_file() and not _can_write_in(path.parent):
        path = Path(_spare_folder().name, name)
    if not path.is_file():
        try:
            size, checksum = release.size, f"sha256:{release.sha256}"
            download_at_once(release.url, path, size=size, checksum=checksum, patience=PATIENCE)
        except ChecksumError as error:
            raise ModelError(
                f"{release.url} gave a file with the wrong checksum, which was not kept. "
                f"Try again on another network, or put the file in {folder}."
            ) from error
        except SoundsceneError as error:
            raise EncoderUnavailable(
                f"The pretrained encoder cannot be downloaded. Get {release.url} another way, and "
                f"put it in {folder}."
            ) from error
    if _sha256(path) != release.sha256:
        raise ModelError(f"{path} has the wrong checksum. Delete it, and run the command again.")
    return path, release.sha256


def _can_write_in(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


@cache
def _spare_folder() -> TemporaryDirectory[str]:
    """For as long as this process runs: a cache that cannot be written must not change a model."""
    return TemporaryDirectory()


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
