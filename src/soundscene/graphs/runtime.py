"""Run a graph on ONNX Runtime."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from soundscene.errors import ModelError
from soundscene.parallel import keep_in_this_process


class Runner:
    """Gives the named `outputs` of a graph. Threads may share it.

    The first output whose name ends in `optional`, if there is one, comes after them.
    """

    def __init__(
        self, graph: bytes, name: str, outputs: Sequence[str], *, optional: str | None = None
    ) -> None:
        self._graph, self._name, self._outputs = graph, name, list(outputs)
        self._optional = optional
        self._sessions: dict[int, Any] = {}
        self._lock = threading.Lock()

    def __call__(self, inputs: Mapping[str, np.ndarray], *, threads: int = 1) -> list[np.ndarray]:
        with self._reported():
            return self._session(threads).run(self._outputs, inputs)

    def describe(self) -> tuple[list[str], dict[str, str]]:
        """The names of what a call gives, and the graph's metadata."""
        with self._reported():
            session = self._session(next(iter(self._sessions), 1))
        return self._outputs, session.get_modelmeta().custom_metadata_map

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except ImportError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            cause = str(error).splitlines()[0] if str(error) else type(error).__name__
            raise ModelError(f"The network {self._name} cannot be run: {cause}") from error

    def _session(self, threads: int) -> Any:
        with self._lock:
            if threads not in self._sessions:
                self._sessions[threads] = session = _open_session(self._graph, threads)
                if ending := self._optional:
                    names = [output.name for output in session.get_outputs()]
                    self._outputs += [name for name in names if name.endswith(ending)][:1]
                    self._optional = None
            return self._sessions[threads]


def _open_session(graph: bytes, threads: int) -> Any:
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
        # CUDA's libraries come as Python packages, where the system's loader does not look.
        onnxruntime.preload_dlls()
        keep_in_this_process()
        # TF32 would move the scores by more than they may differ between machines.
        providers.insert(0, ("CUDAExecutionProvider", {"use_tf32": "0"}))
    return onnxruntime.InferenceSession(graph, options, providers=providers)
