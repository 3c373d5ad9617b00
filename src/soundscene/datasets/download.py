"""Download a TAU development set from Zenodo, and unpack it."""

import json
import logging
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from soundscene.datasets.tau import SETS
from soundscene.download import TransferError, download_file, has_checksum, read_url
from soundscene.errors import DatasetError, SoundsceneError, UsageError, suggestion
from soundscene.files import PathLike, new_file, writing
from soundscene.progress import progress

log = logging.getLogger(__name__)

ZENODO_URL = "https://zenodo.org"
URL_VARIABLE = "SOUNDSCENE_ZENODO_URL"
# Zenodo's own field says only "other-nc".
LICENCE = "Experimental and non-commercial use only; the dataset's LICENSE file has the terms."
UNPACKED_BYTES_PER_BYTE = 1.3  # an estimate: WAV files barely shrink in a zip
CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Download:
    """What `fetch` is about to do."""

    dataset: str
    title: str
    url: str  # the record's page
    licence: str
    archives: int  # still to download
    download_bytes: int
    disk_bytes: int  # for those archives and, by estimate, what they unpack to


class _Archive(NamedTuple):
    name: str
    size: int
    checksum: str


def fetch(
    dataset: str,
    out: PathLike,
    *,
    confirm: Callable[[Download], bool] | None = None,
    base_url: str | None = None,
    retries: int = 2,
    overwrite: bool = False,
) -> Path:
    """Download the archives that `out` lacks, unpack all there, and return the dataset's folder.

    Size and licence go to `confirm` before any download, or to the log where there is none.
    Unpacked files that exist are kept, unless `overwrite`.
    """
    if dataset not in SETS:
        raise UsageError(f"There is no dataset named {dataset}. {suggestion(dataset, SETS)}")
    out = Path(out)
    server = (base_url or os.environ.get(URL_VARIABLE) or ZENODO_URL).rstrip("/")
    page = f"{server}/records/{SETS[dataset].zenodo_record}"
    title, archives = _read_record(f"{server}/api/records/{SETS[dataset].zenodo_record}", retries)
    with writing(out):
        if missing := _missing(archives, out):
            size = sum(archive.size for archive in missing)
            disk = round(size * (1 + UNPACKED_BYTES_PER_BYTE))
            _announce(Download(dataset, title, page, LICENCE, len(missing), size, disk), confirm)
            out.mkdir(parents=True, exist_ok=True)
            _require_space(out, disk)
            _download(missing, page, out, retries)
        names = []
        with progress("Unpacking", len(archives)) as advance:
            for archive in archives:
                names += _unpack(out / archive.name, out, overwrite=overwrite)
                advance()
    tables = sorted(name for name in names if Path(name).name == "meta.csv")
    if not tables:
        raise DatasetError(f"The archives from {page} hold no meta.csv. Look at them in {out}.")
    return (out / tables[0]).parent


def _read_record(url: str, retries: int) -> tuple[str, list[_Archive]]:
    # pooch's own reader of Zenodo records gives no sizes, and knows only the one server.
    try:
        answer = read_url(url, retries=retries)
    except TransferError as error:
        raise DatasetError(
            f"Cannot reach {url}: {error}. Check the connection, or try later."
        ) from error
    try:
        record = json.loads(answer)
        title, files = str(record["metadata"]["title"]), list(map(_archive, record["files"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DatasetError(f"{url} did not answer with a Zenodo record. Try later.") from error
    archives = sorted(file for file in files if file.name.endswith(".zip"))
    if odd := [file.name for file in archives if not re.fullmatch(r"\w[\w .+-]*", file.name)]:
        raise DatasetError(f"{url} lists {odd[0]!r}, which is not a plain file name.")
    return title, archives


def _archive(file: dict[str, Any]) -> _Archive:
    # Zenodo has answered in both of these forms.
    name, size = ("key", "size") if "key" in file else ("filename", "filesize")
    checksum = "md5:" + file["checksum"].removeprefix("md5:")
    return _Archive(str(file[name]), int(file[size]), checksum)


def _missing(archives: list[_Archive], out: Path) -> list[_Archive]:
    missing = []
    with progress("Verifying", len(archives)) as advance:
        for archive in archives:
            path = out / archive.name
            if not path.is_file() or not has_checksum(path, archive.checksum):
                missing.append(archive)
            advance()
    return missing


def _announce(download: Download, confirm: Callable[[Download], bool] | None) -> None:
    if confirm is None:
        size = _gigabytes(download.download_bytes)
        log.info("%s: %s from %s. %s", download.title, size, download.url, download.licence)
    elif not confirm(download):
        raise SoundsceneError(f"The download of {download.dataset} was declined.")


def _require_space(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise DatasetError(
            f"{folder} has {_gigabytes(free)} free, but {_gigabytes(needed)} are needed. "
            "Make room, or choose a folder on another disk."
        )


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB"


def _download(archives: list[_Archive], page: str, out: Path, retries: int) -> None:
    with progress("Downloading", sum(archive.size for archive in archives)) as advance:
        for name, size, checksum in archives:
            url = f"{page}/files/{quote(name)}?download=1"
            try:
                download_file(
                    url, out / name, size=size, checksum=checksum, retries=retries, advance=advance
                )
            except TransferError as error:
                raise DatasetError(
                    f"Cannot download {name}: {error}. "
                    "Run the same command again: finished archives are kept."
                ) from error


def _unpack(path: Path, out: Path, *, overwrite: bool) -> list[str]:
    """Unpack what is not there yet, each file whole or not at all. Returns every file's name."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            names = [member.filename for member in members]
            if odd := [n for n in names if re.search(r"^/|[\\:]|(^|/)\.\.(/|$)", n)]:
                raise DatasetError(f"{path} would write {odd[0]!r} outside {out}: not unpacked.")
            wanted = [m for m in members if overwrite or not (out / m.filename).exists()]
            _require_space(out, sum(member.file_size for member in wanted))
            for member in wanted:
                with (
                    new_file(out / member.filename, overwrite=overwrite) as draft,
                    archive.open(member) as source,
                    draft.open("wb") as target,
                ):
                    shutil.copyfileobj(source, target, CHUNK_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise DatasetError(f"{path} cannot be unpacked: {error}. Try another unzip.") from error
    return names
