"""Name the scene as it happens."""

import logging
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

from soundscene.errors import UsageError
from soundscene.model import ModelLike, load
from soundscene.timeline.inputs import Live, encoded_pipe, microphone, raw_pipe
from soundscene.timeline.listener import Listener, Moment, checked_settings

log = logging.getLogger(__name__)

LIVE_HOP_SECONDS = 1.0

Input = int | str | BinaryIO | None


def listen(
    model: ModelLike,
    input: Input = None,
    *,
    sample_rate: int | None = None,
    channels: int | None = None,
    hop: float | None = None,
    scene_seconds: float | None = None,
    threads: int | None = None,
) -> Iterator[Moment]:
    """A `Moment` every `hop` seconds (1 by default), until the input ends.

    `input` is a microphone's number or name, "-" for standard input, or an open binary stream.
    With `sample_rate`, a stream is taken for raw 16-bit samples.
    """
    model = load(model, threads=threads)
    hop = min(LIVE_HOP_SECONDS, model.window_seconds) if hop is None else hop
    checked_settings(model, hop, scene_seconds)
    with _opened(input, sample_rate, channels) as (name, rate, blocks):
        listener = Listener(model, rate, hop=hop, scene_seconds=scene_seconds, name=name)
        log.info("%s: listening. The first answer takes %g s.", name, model.window_seconds)
        for block in blocks:
            yield from listener.push(block)
        yield from listener.finish()


def _opened(input: Input, rate: int | None, channels: int | None) -> AbstractContextManager[Live]:
    if input == "-":
        if sys.stdin.isatty():
            raise UsageError("--input - reads a pipe. Try: sox -d -t wav - | soundscene listen ...")
        input = sys.stdin.buffer
    if input is None or isinstance(input, int | str):
        device = int(input) if isinstance(input, str) and input.isdecimal() else input
        return microphone(device, rate, channels)
    if rate:
        return nullcontext(raw_pipe(input, rate, channels or 1))
    if channels:
        raise UsageError("Raw samples need --rate as well as --channels.")
    return encoded_pipe(input)
