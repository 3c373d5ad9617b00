"""Decode a stream with silence in place of what is lost, so that later audio keeps its time."""

from collections.abc import Iterator

import av

from soundscene.audio.demuxing import Demuxer
from soundscene.audio.frames import silence
from soundscene.audio.holes import hole_meter

SLACK_SECONDS = 0.25  # Codec delay and clock jitter move lengths and timestamps by less.
LEAST_LOSS_SECONDS = 0.02  # about one packet
# A damaged timestamp can jump by years. A longer gap than the first of these needs bytes to have
# been skipped for it, or up to the second, a header that gives the file room for it.
ANY_GAP_SECONDS, CLAIMED_GAP_SECONDS = 60, 3600
BIT_RATE_RANGE = 10  # The bytes that were skipped may have held this much more than the mean.


class GapFiller:
    """One pass over the stream, from where its demuxer stands."""

    def __init__(
        self, demuxer: Demuxer, stream: av.AudioStream, slack_seconds: float, claimed_seconds: float
    ) -> None:
        self._demuxer, self._stream = demuxer, stream
        self._slack_seconds, self._claimed_seconds = slack_seconds, claimed_seconds
        self._meter = hole_meter(demuxer, stream)
        self.precision = "about" if self._meter else "at least"
        self.lost_seconds = self.unfilled_seconds = 0.0
        self.failed_seconds = 0.0  # since the last frame that was decoded
        self.broken = False  # whether a search for a packet has failed since then
        self._first_byte = self._next_byte = 0

    @property
    def last_packet(self) -> range:
        """The bytes of the last one that was decoded."""
        return range(self._first_byte, self._next_byte)

    def frames(self) -> Iterator[av.AudioFrame]:
        decode, meter = self._stream.codec_context.decode, self._meter
        tick, slack = float(self._stream.time_base or 0), self._slack_seconds
        due, fallen, decoded_seconds, skipped_bytes = None, 0.0, 0.0, 0
        for packet in self._demuxer.packets(self._stream):
            if packet is None:
                self.broken = True
                continue
            position = packet.pos or self._next_byte
            # The largest so far, because a parser may show the jump some packets later.
            skipped_bytes = max(skipped_bytes, position - self._next_byte)
            try:
                frames = decode(packet)
            except av.FFmpegError:
                self.failed_seconds += (packet.duration or 0) * tick or LEAST_LOSS_SECONDS
                continue
            for frame in frames:
                pts, seconds = frame.pts, frame.samples / frame.sample_rate
                time = due if pts is None else pts * tick
                # Parsers drop damaged stretches without a word; only times or places tell.
                jump = 0.0 if time is None or due is None else time - due
                if jump < -slack:
                    fallen = -jump
                elif jump > slack:  # Coming back from a damaged timestamp is no gap.
                    jump, fallen = jump - (fallen if jump > fallen - slack else 0.0), 0.0
                gap = jump if jump > slack else self.failed_seconds
                if gap := meter(packet, seconds) if meter else gap:
                    held_seconds = decoded_seconds * skipped_bytes / max(self._next_byte, 1)
                    yield from self._filling(gap, held_seconds, frame.sample_rate)
                yield frame
                decoded_seconds += seconds
                due, self.failed_seconds = None if time is None else time + seconds, 0.0
            if frames:
                self._first_byte, self._next_byte = position, position + packet.size
                self.broken = False

    def _filling(self, seconds: float, held_seconds: float, rate: int) -> Iterator[av.AudioFrame]:
        room = min(self._claimed_seconds - self.lost_seconds, CLAIMED_GAP_SECONDS)
        filled = min(seconds, max(ANY_GAP_SECONDS, room, BIT_RATE_RANGE * held_seconds))
        self.lost_seconds += seconds
        self.unfilled_seconds += seconds - filled
        return silence(round(filled * rate), rate)
