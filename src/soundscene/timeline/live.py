"""Name the scene as it happens."""

import logging
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

from soundscene.audio.channels import Channel, channel_rows, check_rows
from soundscene.errors import UsageError
from soundscene.model import ModelLike, load
from soundscene.timeline.inputs import Live, encoded_pipe, microphone, raw_pipe
from soundscene.timeline.listener import Listener, Moment, live_window
from soundscene.timeline.smoothing import checked_settings

log = logging.getLogger(__name__)

Input = int | str | BinaryIO | None


def listen(
    model: ModelLike,
    input: Input = None,
    *,
    sample_rate: int | None = None,
    channels: int | None = None,
    channel: Channel = None,
    hop: float | None = None,
    scene_seconds: float | None = None,
    threads: int | None = None,
) -> Iterator[Moment]:
    """A `Moment` every `hop` seconds (1 by default), until the input ends.

    `input` is a microphone's number or name, "-" for standard input, or an open binary stream.
    With `sample_rate`, a stream is taken for raw 16-bit samples. `channels` is how many there are,
    and `channel` picks one of them, or two as left and right, counted from 1.
    """
    model = load(model, threads=threads)
    checked_settings(model, hop, scene_seconds)
    rows = channel_rows(channel)
    with _opened(input, sample_rate, channels, rows) as (name, rate, blocks, surround):
        listener = Listener(
            model, rate, hop=hop, scene_seconds=scene_seconds, name=name, surround=surround
        )
        log.info("%s: listening. The first answer takes %g s.", name, live_window(model, hop)[0])
        for block in blocks:
            if rows:
                check_rows(rows, len(block), name)
            yield from listener.push(block[rows] if rows else block)
        yield from listener.finish()


def _opened(
    input: Input, rate: int | None, channels: int | None, rows: list[int]
) -> AbstractContextManager[Live]:
    if input == "-":
        if sys.stdin.isatty():
            raise UsageError("--input - reads a pipe. Try: sox -d -t wav - | soundscene listen ...")
        input = sys.stdin.buffer
    if input is None or isinstance(input, int | str):
        device = int(input) if isinstance(input, str) and input.isdecimal() else input
        return microphone(device, rate, channels or max(rows, default=-1) + 1)
    if rate:
        return nullcontext(raw_pipe(input, rate, channels or 1))
    if channels:
        raise UsageError("Raw samples need --rate as well as --channels.")
    return encoded_pipe(input)
