"""Run one member's exported network on ONNX Runtime."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soundscene.errors import ModelError
from soundscene.features import Plane

Array = NDArray[np.float32]

# Every network must take this much audio. ONNX Runtime would score less without complaint,
# even where pooling leaves no frame.
SHORTEST_INPUT_SECONDS = 1.0


def network_input(planes: Sequence[Array], plane: Plane) -> Array:
    """Stack planes as (1, planes, bands, frames); less than a second of frames is repeated."""
    stacked = np.stack(planes)[None]
    missing = plane.frames(SHORTEST_INPUT_SECONDS) - stacked.shape[-1]
    return np.pad(stacked, [(0, 0)] * 3 + [(0, missing)], mode="wrap") if missing > 0 else stacked


class Network:
    """An ONNX graph from `planes` to `logits` and `embedding`. Threads may share it."""

    def __init__(self, graph: bytes, name: str) -> None:
        self._graph, self._name = graph, name
        self._sessions: dict[int, Any] = {}
        self._lock = threading.Lock()

    def __call__(self, planes: Array, *, threads: int = 1) -> tuple[Array, Array]:
        try:
            logits, embedding = self._session(threads).run(
                ["logits", "embedding"], {"planes": planes}
            )
        except ImportError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            cause = str(error).splitlines()[0] if str(error) else type(error).__name__
            raise ModelError(f"The network {self._name} cannot be run: {cause}") from error
        return logits, embedding

    def _session(self, threads: int) -> Any:
        with self._lock:
            if threads not in self._sessions:
                self._sessions[threads] = open_session(self._graph, threads)
            return self._sessions[threads]


def open_session(graph: bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle threads that spin would take the cores from the front end and the next member.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A graph can name files to take its weights from: leave it no folder to find them in.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    providers: list[Any] = ["CPUExecutionProvider"]
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        # TF32 would move the scores by more than they may differ between machines.
        providers.insert(0, ("CUDAExecutionProvider", {"use_tf32": "0"}))
    return onnxruntime.InferenceSession(graph, options, providers=providers)
