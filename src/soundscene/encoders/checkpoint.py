"""Read PyTorch's zip checkpoint of a plain state dict, without PyTorch and without running code."""

import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np

STORAGE_TYPES = {
    "FloatStorage": "f4",
    "DoubleStorage": "f8",
    "HalfStorage": "f2",
    "LongStorage": "i8",
    "IntStorage": "i4",
}


def read_checkpoint(content: bytes) -> dict[str, np.ndarray]:
    """The tensors by name. Raises `ValueError` for anything but a state dict."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            tensors = _TensorUnpickler(archive).load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise ValueError(str(error) or type(error).__name__) from error
    if not (isinstance(tensors, dict) and all(isinstance(t, np.ndarray) for t in tensors.values())):
        raise ValueError("it holds more than a table of tensors")
    return dict(tensors)


class _TensorUnpickler(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        names = archive.namelist()
        index = next((name for name in names if name.endswith("/data.pkl")), "data.pkl")
        super().__init__(io.BytesIO(archive.read(index)))
        self._archive, self._folder = archive, index.removesuffix("data.pkl")
        stated = f"{self._folder}byteorder"
        self._order = ">" if stated in names and archive.read(stated) == b"big" else "<"

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return _tensor
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in STORAGE_TYPES:
                return STORAGE_TYPES[name]
        raise ValueError(f"it asks to run {module}.{name}")

    def persistent_load(self, storage: Any) -> np.ndarray:
        _, dtype, key, _device, _ = storage
        return np.frombuffer(self._archive.read(f"{self._folder}data/{key}"), self._order + dtype)


def _tensor(
    storage: np.ndarray, offset: int, shape: Sequence[int], strides: Sequence[int], *_: object
) -> np.ndarray:
    # Unlike `as_strided`, this constructor checks that the view stays inside the storage.
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])
