"""Name the scene as it happens."""

import logging
from collections.abc import Iterator

from soundscene.audio import Channel
from soundscene.audio.live import LiveInput, open_live
from soundscene.live.listener import Listener, Moment, live_window
from soundscene.model import ModelLike, load
from soundscene.timeline.smoothing import checked_settings

log = logging.getLogger(__name__)


def listen(
    model: ModelLike,
    input: LiveInput = None,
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
    with open_live(input, sample_rate=sample_rate, channels=channels, channel=channel) as audio:
        name, rate = audio.name, audio.sample_rate
        listener = Listener(
            model, rate, hop=hop, scene_seconds=scene_seconds, name=name, surround=audio.surround
        )
        log.info("%s: listening. The first answer takes %g s.", name, live_window(model, hop)[0])
        for block in audio.blocks():
            yield from listener.push(block)
        yield from listener.finish()
