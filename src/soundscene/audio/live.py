"""Open what a user names as live input: a microphone, standard input or a stream."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from soundscene.audio.channels import Channel, channel_rows
from soundscene.audio.microphone import open_microphone
from soundscene.audio.pipes import open_encoded_pipe, open_raw_pipe
from soundscene.audio.recording import Recording
from soundscene.errors import UsageError

LiveInput = int | str | BinaryIO | None


@contextmanager
def open_live(
    input: LiveInput, *, sample_rate: int | None, channels: int | None, channel: Channel
) -> Iterator[Recording]:
    """A recording whose blocks can be read once, as they arrive. `listen` has the arguments."""
    rows = channel_rows(channel)
    with _open(input, sample_rate, channels, rows) as recording:
        if rows:
            recording.keep(rows)
        yield recording


def _open(
    input: LiveInput, rate: int | None, channels: int | None, rows: list[int]
) -> AbstractContextManager[Recording]:
    if input == "-":
        if sys.stdin.isatty():
            raise UsageError("--input - reads a pipe. Try: sox -d -t wav - | soundscene listen ...")
        input = sys.stdin.buffer
    if input is None or isinstance(input, int | str):
        device = int(input) if isinstance(input, str) and input.isdecimal() else input
        return open_microphone(device, rate, channels or max(rows, default=-1) + 1)
    if rate:
        return open_raw_pipe(input, rate, channels or 1)
    if channels:
        raise UsageError("Raw samples need --rate as well as --channels.")
    return open_encoded_pipe(input)
