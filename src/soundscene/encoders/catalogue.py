"""Find an encoder by name: in the user's folder, in the cache, or at its makers'."""

import csv
import hashlib
import os
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from soundscene.cache import cache_root
from soundscene.download import ChecksumError, download_at_once
from soundscene.encoders.encoder import TAG_COUNT, Encoder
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
TAG_TABLE = Release(
    "https://raw.githubusercontent.com/fschmid56/EfficientAT/"
    "a425fdce92572e602a1d5634799bd9f1f2efa806/metadata/class_labels_indices.csv",
    "cdd1049833c4b86127c2773ac0d14a2754b6a6d0d1798002ed5c66e699708429",
    14_675,
)


class EncoderUnavailable(ModelError):
    """The file is not here, and cannot be downloaded. A damaged one is a plain `ModelError`."""


def load_encoder(name: str | OwnEncoder, *, with_tags: bool = False) -> Encoder:
    """The names of its tags come along if they can be had. `with_tags` insists on them."""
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
    path, digest = _find(PRETRAINED[name], also=TAG_TABLE)
    names = tag_names() if with_tags else ()
    # Someone who keeps the weights in a folder of their own may want no download at all.
    if not names and (_own_file(TAG_TABLE) or not _own_file(PRETRAINED[name])):
        with suppress(EncoderUnavailable):
            names = tag_names()
    licence = Path(__file__).with_name("EfficientAT-LICENSE.txt").read_text(encoding="utf-8")
    convert = partial(efficientat.convert, path)
    encoder = Encoder(name, digest, efficientat.INPUTS, efficientat.PARTS, convert, licence, names)
    try:
        return encoder.checked()
    except ModelError as error:
        if str(path) in str(error):
            raise
        raise ModelError(f"{path} has tensors of the wrong shapes. Replace it. {error}") from error


def tag_names() -> tuple[str, ...]:
    """AudioSet's classes, in the order of the encoder's tags."""
    path, _ = _find(TAG_TABLE)
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        names = tuple(row.get("display_name") or "" for row in csv.DictReader(file))
    if len(names) != TAG_COUNT or not all(names):
        raise ModelError(f"{path} is not AudioSet's table of {TAG_COUNT} classes. Replace it.")
    return names


def _own_file(release: Release) -> Path | None:
    folder = os.environ.get(FOLDER_VARIABLE)
    path = Path(folder or "", release.url.rpartition("/")[2]).absolute()
    return path if folder and path.is_file() else None


def _find(release: Release, also: Release | None = None) -> tuple[Path, str]:
    """The file and its digest. One in the user's own folder is their choice, and may have any."""
    name, own = release.url.rpartition("/")[2], os.environ.get(FOLDER_VARIABLE)
    if path := _own_file(release):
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
            what = "pretrained encoder" if also else "table of the encoder's tags"
            more = f" Tags also need {also.url} there." if also and not _own_file(also) else ""
            raise EncoderUnavailable(
                f"The {what} cannot be downloaded. Get {release.url} another way, and "
                f"put it in {folder}.{more}"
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
