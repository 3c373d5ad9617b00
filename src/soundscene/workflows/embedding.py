"""Write the embeddings of files and folders as one NumPy archive."""

import logging
import shutil
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from soundscene.audio import Channel, Source, map_recordings, pick_channels
from soundscene.errors import AudioError, UsageError
from soundscene.files import PathLike, new_file
from soundscene.model import Embeddings, Model, ModelLike, load
from soundscene.parallel import Workers
from soundscene.progress import progress
from soundscene.workflows.predicting import Audio, recordings

log = logging.getLogger(__name__)


def write_embeddings(
    model: ModelLike,
    audio: Audio,
    out: PathLike,
    *,
    hop: float | None = None,
    channel: Channel = None,
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> int:
    """`vectors`, `file`, `start`, `end` and `silent`, with a row for each window of each file.

    Returns how many files failed.
    """
    if Path(out).suffix.lower() != ".npz":
        raise UsageError(f"Embeddings are a NumPy archive, so {out} must end in .npz.")
    model, files = load(model, threads=threads), recordings(audio)
    sources = [pick_channels(file, channel) for file in files]
    results = map_recordings(partial(_embed, model, hop), sources, model.workers.on(scheduler))
    columns: dict[str, list[np.ndarray]] = {"file": [], "start": [], "end": [], "silent": []}
    with (
        new_file(out, overwrite=overwrite) as draft,
        TemporaryFile(dir=draft.parent) as vectors,  # A month of them need not fit in memory.
        progress("Embedding", len(files)) as advance,
    ):
        for file, result in zip(files, results, strict=True):
            advance()
            if message := result if isinstance(result, str) else result.warning:
                log.warning("%s", message)
            if isinstance(result, Embeddings):
                vectors.write(result.vectors.astype("<f4").tobytes())
                for name, parts in columns.items():
                    parts.append(
                        np.full(len(result), file) if name == "file" else getattr(result, name)
                    )
        if not columns["file"]:
            raise AudioError(f"None of the recordings can be heard, so {out} was not written.")
        windows = sum(map(len, columns["file"]))
        shape = windows, vectors.tell() // 4 // windows
        with zipfile.ZipFile(draft, "w") as archive:
            for name, parts in columns.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, np.concatenate(parts))
            with archive.open("vectors.npy", "w", force_zip64=True) as entry:
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(entry, header)
                vectors.seek(0)
                shutil.copyfileobj(vectors, entry)
    return len(files) - len(columns["file"])


def _embed(model: Model, hop: float | None, workers: Workers, source: Source) -> Embeddings | str:
    try:
        return model.embed(source, hop=hop, workers=workers)
    except AudioError as error:
        return str(error)
