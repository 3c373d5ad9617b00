"""One recording as a page on which to see, hear and correct its scenes."""

import os
from pathlib import Path

import numpy as np

from soundscene.audio import Channel, file_digest, open_audio, pick_channels
from soundscene.audio.channels import heard_channels
from soundscene.model import Model
from soundscene.reports.media import mp3_url, png_url
from soundscene.reports.pages import COLOURS, link, render
from soundscene.reports.timelines import CSV_COLUMNS, iso_time
from soundscene.timeline import Timeline
from soundscene.timeline.picture import Picture

LONGEST_EMBEDDED_SECONDS = 600
MARKED_HZ = (250, 1000, 2000, 4000, 8000)


def timeline_page(
    timeline: Timeline,
    model: Model,
    page: Path | None,
    *,
    index: Path | None = None,
    channel: Channel = None,
) -> str:
    """The timeline must be of a file, and have its detail. `page` is where this will be saved.

    A page with an `index` is one of many, and links to its audio however short that is.
    """
    detail, file = timeline.detail, Path(os.path.abspath(str(timeline.file)))
    assert detail
    embedded = index is None and timeline.seconds <= LONGEST_EMBEDDED_SECONDS
    segments = [
        {**segment._asdict(), "clock": iso_time(timeline.time_at(segment.start)), "scores": scores}
        for segment, scores in zip(timeline, _rounded(detail.scores, 4), strict=True)
    ]
    data = {
        "file": str(file),
        "stem": file.stem,
        # Corrections belong to the sound, so a page made with a newer model still finds them.
        "digest": file_digest(file),
        "seconds": timeline.seconds,
        "classes": model.classes,
        "colours": COLOURS,
        "columns": CSV_COLUMNS,
        "segments": segments,
        "times": _rounded(detail.times, 2),
        "confidence": _rounded(detail.confidence, 2),
        "pictureSeconds": detail.picture.seconds,
        "marks": frequency_marks(detail.picture),
    }
    return render(
        "timeline.html",
        data=data,
        timeline=timeline,
        name=file.name,
        model=model,
        picture=png_url(detail.picture),
        sources=[_sound(timeline, channel)] if embedded else [link(file, page), link(file, None)],
        index=index and link(index, page),
    )


def frequency_marks(picture: Picture) -> list[tuple[str, float]]:
    """Round frequencies, each with its height in the picture from 0 to 1."""
    edges = picture.edges_hz
    heights = np.interp(MARKED_HZ, edges, np.linspace(0, 1, len(edges))).round(3).tolist()
    return [
        (f"{hz / 1000:g} kHz" if hz >= 1000 else f"{hz} Hz", height)
        for hz, height in zip(MARKED_HZ, heights, strict=True)
        if height < 0.97
    ]


def _sound(timeline: Timeline, channel: Channel) -> str:
    loudest_db = max(segment.level_db or 0.0 for segment in timeline)
    with open_audio(pick_channels(str(timeline.file), channel)) as recording:
        blocks = (heard_channels(b, surround=recording.surround) for b in recording.blocks())
        return mp3_url(blocks, recording.sample_rate, loudest_db)


def _rounded(values: np.ndarray, digits: int) -> list[object]:
    return values.astype(float).round(digits).tolist()
