"""A sound and the answers to it, with which to check a port of an exported graph.

The sound is generated, so that the folder never passes on anybody's recording.
"""

import json
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from soundscene.audio import write_wav
from soundscene.deploy.agreement import listened, stream_blocks
from soundscene.deploy.windows import generated_windows, intake
from soundscene.model import Model


def of_waveform(model: Model, tolerance: float) -> dict[str, bytes]:
    window = next(generated_windows(model))
    scored = model.score_window(window)
    scores = dict(zip(model.classes, scored.scores.tolist(), strict=True))
    expected = {"scores": scores, "status": scored.status, "tolerance": tolerance}
    return _files("waveform", window.samples, window.sample_rate, expected)


def of_streaming(model: Model, scene_seconds: float | None, tolerance: float) -> dict[str, bytes]:
    """Noise, silence and noise again, so that a port which loses the state fails."""
    blocks = list(islice(stream_blocks(model, generated_windows(model)), 6))
    blocks[4:4] = [0 * blocks[0]] * 2
    answers = [
        {"scores": said.scores.tolist(), "label": said.label, "status": said.status}
        for said in listened(model, blocks, scene_seconds)
    ]
    expected = {"classes": model.classes, "blocks": answers, "tolerance": tolerance}
    return _files("streaming", np.concatenate(blocks, axis=1), intake(model).sample_rate, expected)


def _files(name: str, samples: np.ndarray, rate: int, expected: dict[str, Any]) -> dict[str, bytes]:
    with TemporaryDirectory() as folder:
        write_wav(Path(folder, "test.wav"), samples, rate)
        sound = Path(folder, "test.wav").read_bytes()
    answers = json.dumps(expected, indent=2).encode() + b"\n"
    return {f"{name}.test.wav": sound, f"{name}.test.json": answers}
