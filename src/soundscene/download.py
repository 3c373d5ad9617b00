"""Fetch over HTTP as a polite client: say who is asking, and wait when the server says so."""

import hashlib
import io
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from soundscene.errors import SoundsceneError
from soundscene.files import new_file
from soundscene.progress import Advance, progress

log = logging.getLogger(__name__)

Result = TypeVar("Result")

CHUNK_BYTES = 2**16
TIMEOUT_SECONDS = 60
BUSY_STATUSES = (429, 503)
# For a busy server that names no time. Together they outlast a limit on requests per minute.
BUSY_WAITS_SECONDS = (2, 4, 8, 16, 32)
MAX_WAIT_SECONDS = 900


class TransferError(SoundsceneError):
    """Its text is only the cause, for the caller's own sentence."""

    def __init__(self, cause: str, *, passing: bool = False) -> None:
        super().__init__(cause)
        self.passing = passing  # another try may go well


class ChecksumError(TransferError):
    """The file came, and is not the one that was asked for."""


def read_url(url: str, *, retries: int = 2) -> bytes:
    """The whole of a small answer."""

    def attempt() -> bytes:
        answer = io.BytesIO()
        _get(url, answer)
        return answer.getvalue()

    return _retried(attempt, retries)


def download_file(
    url: str,
    path: Path,
    *,
    size: int,
    checksum: str,
    retries: int = 2,
    waits: Sequence[float] = BUSY_WAITS_SECONDS,
    advance: Advance | None = None,
) -> None:
    """Put the file at `path` once it is whole and matches `checksum`, such as `sha256:9f86…`.

    Its `size` bytes are counted by `advance`, or else on a progress bar of its own.
    """
    bar = nullcontext(advance) if advance else progress(f"Downloading {path.name}", size)
    with bar as count, new_file(path, overwrite=True) as draft:

        def attempt() -> None:
            with _CountedFile(draft, count) as file:
                try:
                    _get(url, file, waits)
                    file.flush()
                    if not has_checksum(draft, checksum):
                        raise ChecksumError("its checksum is wrong", passing=True)
                except TransferError:
                    count(-file.tell())
                    raise

        _retried(attempt, retries)


def download_at_once(url: str, path: Path, *, size: int, checksum: str, patience: float) -> None:
    """`download_file`, in one try that is given up after `patience` seconds without a byte."""
    outcome: Future[None] = Future()
    alive = threading.Event()

    def run(advance: Advance) -> None:
        def count(amount: int) -> None:
            alive.set()
            advance(amount)

        try:
            download_file(
                url, path, size=size, checksum=checksum, retries=0, waits=(), advance=count
            )
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)
        alive.set()

    with progress(f"Downloading {path.name}", size) as advance:
        # A socket's time limit does not cover looking up the host. An exit waits for no daemon.
        threading.Thread(target=run, args=[advance], daemon=True).start()
        while not outcome.done():
            if not alive.wait(patience):
                raise TransferError(f"no answer in {patience:g} s")
            alive.clear()
    outcome.result()


def has_checksum(path: Path, checksum: str) -> bool:
    algorithm, _, expected = checksum.partition(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == expected.lower()


class _CountedFile(io.BufferedWriter):
    def __init__(self, path: Path, advance: Advance) -> None:
        super().__init__(io.FileIO(path, "w"))
        self._advance = advance

    def write(self, chunk: Any) -> int:
        self._advance(len(chunk))
        return super().write(chunk)


def _retried(attempt: Callable[[], Result], retries: int) -> Result:
    for tried in range(retries):
        try:
            return attempt()
        except TransferError as error:
            if not error.passing:
                raise
            log.info("Trying again: %s.", error)
            time.sleep(tried + 1)
    return attempt()


def _get(url: str, file: BinaryIO, waits: Sequence[float] = BUSY_WAITS_SECONDS) -> None:
    import pooch

    # Zenodo has turned away every client that keeps the HTTP library's own name.
    headers = {"User-Agent": f"soundscene/{version('soundscene')}"}
    get = pooch.HTTPDownloader(chunk_size=CHUNK_BYTES, timeout=TIMEOUT_SECONDS, headers=headers)
    for usual_wait in (*waits, None):
        try:
            get(url, file, None)
            return
        except OSError as error:
            if not hasattr(error, "response"):
                raise  # the disk's error, not the network's
            status = None if error.response is None else error.response.status_code
            if status not in BUSY_STATUSES or usual_wait is None:
                passing = status is None or (status >= 500 and status not in BUSY_STATUSES)
                raise TransferError(str(error), passing=passing) from error
            wait = _seconds_asked(error.response.headers.get("Retry-After", ""), usual_wait)
        if wait > MAX_WAIT_SECONDS:
            raise TransferError(f"the server is busy, and asks to wait {wait / 60:.0f} minutes")
        log.warning("The server is busy (%d): waiting %.0f s.", status, wait)
        time.sleep(wait)


def _seconds_asked(retry_after: str, otherwise: float) -> float:
    """Retry-After is a number of seconds, or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        date = parsedate_to_datetime(retry_after)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    return otherwise
