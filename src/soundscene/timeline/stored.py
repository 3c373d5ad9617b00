"""A timeline as JSON, so that it can be corrected and shown again without the model."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from soundscene.audio import Channel
from soundscene.audio.identity import name_of
from soundscene.timeline.envelope import slice_seconds
from soundscene.timeline.make import paint
from soundscene.timeline.segments import Detail, Segment, Timeline

FILE = "\0"  # stands for the recording's path in a warning


class StoredTimeline(BaseModel):
    """All but the clock time, and the picture, which is large and needs only the audio."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    segments: tuple[Segment, ...]
    sample_rate: int
    warning: str | None
    digest: str | None
    levels: bytes  # int16, in hundredths of a dB
    rms_levels: bytes
    detail: tuple[bytes, bytes, bytes] | None  # float64 scores, times and confidence

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        detail, warning = timeline.detail, timeline.warning
        arrays = (detail.scores, detail.times, detail.confidence) if detail else ()
        warning = warning and warning.replace(name_of(str(timeline.file)), FILE)
        return cls.model_validate(
            {
                "segments": timeline.segments,
                "sample_rate": timeline.sample_rate,
                "warning": warning,
                "digest": timeline.digest,
                "levels": _packed(timeline.levels),
                "rms_levels": _packed(timeline.rms_levels),
                "detail": [array.astype("<f8").tobytes() for array in arrays] or None,
            }
        )

    def timeline(self, file: str) -> Timeline:
        return Timeline(
            file,
            self.segments,
            self.sample_rate,
            warning=self.warning and self.warning.replace(FILE, name_of(file)),
            levels=_unpacked(self.levels),
            rms_levels=_unpacked(self.rms_levels),
            digest=self.digest,
        )

    def with_detail(self, timeline: Timeline, channel: Channel) -> Timeline:
        """Reads the audio again, for the picture."""
        assert self.detail
        scores, times, confidence = (np.frombuffer(content, "<f8") for content in self.detail)
        picture, scores = paint(str(timeline.file), channel), scores.reshape(len(self.segments), -1)
        slices = _unpacked(self.rms_levels), slice_seconds(self.sample_rate)
        return replace(timeline, detail=Detail(picture, scores, times, confidence, *slices))


def _packed(levels: np.ndarray | None) -> bytes:
    assert levels is not None
    return np.rint(np.clip(100 * levels, -32_000, 32_000)).astype("<i2").tobytes()


def _unpacked(content: bytes) -> np.ndarray:
    return (np.frombuffer(content, "<i2") / 100).astype(np.float32)
