"""One recording as a page on which to see, hear and correct its scenes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from soundscene.audio import Channel, file_digest, open_audio, pick_channels
from soundscene.audio.channels import main_channels
from soundscene.model import Model
from soundscene.reports.links import SoundLink
from soundscene.reports.media import mp3_url, png_url
from soundscene.reports.pages import COLOURS, link, model_text, render
from soundscene.reports.timelines import CSV_COLUMNS, iso_time, level_unit
from soundscene.timeline import Timeline
from soundscene.timeline.levels import FRAME_SECONDS
from soundscene.timeline.picture import Picture
from soundscene.timeline.slices import decibels

LONGEST_EMBEDDED_SECONDS = 600
MARKED_HZ = (250, 1000, 2000, 4000, 8000)
FRAMES_IN_A_STEP = 4  # of the levels from which the page works out those of a segment that is cut


def timeline_page(
    timeline: Timeline,
    model: Model,
    page: Path | None,
    *,
    index: Path | None = None,
    channel: Channel = None,
    sound: bool = True,
    audio: SoundLink | None = None,
) -> str:
    """The page that works from disk, to be saved as `page`.

    One with an `index` is one of many, and links to its `audio` however short that is.
    """
    held = sound and index is None and timeline.seconds <= LONGEST_EMBEDDED_SECONDS
    far = audio if audio and audio.script and not held else None
    return review_page(
        timeline,
        model.classes,
        model=f"model: {model_text(model)}",
        sound=_sound(timeline, channel) if held else audio.url if audio and not far else None,
        far=far,
        index=link(index, page) if index else None,
    )


def review_page(
    timeline: Timeline,
    classes: Sequence[str],
    *,
    model: str,
    sound: str | None,
    far: SoundLink | None = None,
    index: str | None = None,
    palette: Sequence[str] | None = None,
    tabs: Sequence[tuple[str, str, bool]] = (),
) -> str:
    """The timeline must be of a file, and have its detail. With the app's `tabs`, edits go to it.

    `classes` are in the order of the scores, and `palette` has the scenes in that of their colours.
    """
    detail, file = timeline.detail, Path(os.path.abspath(str(timeline.file)))
    assert detail
    segments = [
        segment._asdict()
        | {
            "clock": iso_time(timeline.time_at(segment.start)),
            "scores": scores,
            "tags": list(segment.tags.items()),
        }
        for segment, scores in zip(timeline, _rounded(detail.scores, 4), strict=True)
    ]
    data = {
        "name": file.name,
        "stem": file.stem,
        "digest": timeline.digest or file_digest(file),
        "api": bool(tabs),
        "belowAudioFolder": far and far.url,
        "seconds": timeline.seconds,
        "classes": list(classes),
        "palette": list(classes if palette is None else palette),
        "colours": COLOURS,
        "columns": CSV_COLUMNS,
        "segments": segments,
        "times": _rounded(detail.times, 2),
        "confidence": _rounded(detail.confidence, 2),
        "levels": {
            "level_db": {"step": detail.slice_seconds, "values": _rounded(detail.levels_db, 1)},
            "laeq_db": _weighted_levels(timeline),
        },
        "levelUnit": level_unit(timeline),
        "pictureSeconds": detail.picture.seconds,
        "frequencies": frequency_marks(detail.picture),
    }
    return render(
        "timeline.html",
        data=data,
        timeline=timeline,
        model=model,
        picture=png_url(detail.picture),
        sound=sound,
        far_script=far and far.script,
        index=index,
        tabs=tabs,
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


def _weighted_levels(timeline: Timeline) -> dict[str, Any]:
    levels = np.empty(0) if timeline.levels is None else timeline.levels.astype(float)
    steps = levels[: len(levels) // FRAMES_IN_A_STEP * FRAMES_IN_A_STEP].reshape(
        -1, FRAMES_IN_A_STEP
    )
    values = decibels((10 ** (steps / 10)).mean(axis=1))
    return {"step": FRAMES_IN_A_STEP * FRAME_SECONDS, "values": _rounded(values, 1)}


def _sound(timeline: Timeline, channel: Channel) -> str:
    loudest_db = max(segment.level_db or 0.0 for segment in timeline)
    with open_audio(pick_channels(str(timeline.file), channel)) as recording:
        blocks = (main_channels(b, surround=recording.surround) for b in recording.blocks())
        return mp3_url(blocks, recording.sample_rate, loudest_db)


def _rounded(values: np.ndarray, digits: int) -> list[object]:
    return values.astype(float).round(digits).tolist()
