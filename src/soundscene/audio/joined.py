"""Read files that were joined end to end as one recording."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np

from soundscene.audio.decoder import Decoder, with_positions
from soundscene.audio.file_view import FileView
from soundscene.audio.frames import conform
from soundscene.errors import AudioError


class JoinedDecoder:
    """At the rate and with the channels of the first part that can be read."""

    seekable_seconds = 0.0

    def __init__(
        self,
        parts: Sequence[FileView],
        open_part: Callable[[FileView], AbstractContextManager[Decoder]],
    ) -> None:
        self._parts, self._open = parts, open_part
        self.problems: list[str] = []
        self.has_gaps = False
        for part in parts:
            try:
                with open_part(part) as first:
                    self.sample_rate, self.channels = first.sample_rate, first.channels
                    self.surround = first.surround
                return
            except AudioError:
                if part is parts[-1]:
                    raise

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        self.problems, origin = [], 0
        for number, part in enumerate(self._parts, 1):
            end, which = origin, f"is joined from {len(self._parts)} files, of which file {number}"
            earlier = self.problems
            try:
                with self._open(part) as decoder:
                    for position, block in self._blocks(decoder, max(start - origin, 0)):
                        end = origin + position + block.shape[1]
                        self._note(earlier, which, decoder)
                        yield origin + position, block
                    self._note(earlier, which, decoder)
            except AudioError:
                lost = f"{which} ({part.size:,} bytes) could not be read, so later times are early."
                self.problems = [*earlier, lost]
            origin = end
        yield origin, np.empty((self.channels, 0), np.float32)

    def _note(self, earlier: list[str], which: str, decoder: Decoder) -> None:
        own = " That file ".join(decoder.problems)
        self.problems = [*earlier, f"{which} {own}"] if own else earlier
        self.has_gaps |= decoder.has_gaps

    def _blocks(self, decoder: Decoder, start: int) -> Iterator[tuple[int, np.ndarray]]:
        if (decoder.sample_rate, decoder.channels) == (self.sample_rate, self.channels):
            return decoder.read(start)
        pieces = ((block, decoder.sample_rate) for _, block in decoder.read(0) if block.size)
        return with_positions(conform(pieces, self.sample_rate, self.channels, self._parts[0].name))
