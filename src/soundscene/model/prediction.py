"""What a model says of a whole recording."""

from collections.abc import Iterable, Sequence
from dataclasses import InitVar, dataclass, field

import numpy as np

from soundscene.scores import NameTags, Status, WindowScores
from soundscene.tabular import Cells, Tabular, html_table, prefixed


@dataclass(frozen=True)
class Prediction(Tabular):
    """`label` and `confidence` are None, and `scores` is empty, for `silent` and `failed`."""

    file: str | None
    status: Status
    label: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    warning: str | None = None  # some of the file could not be read, or its bandwidth is too narrow
    tags: dict[str, float] = field(default_factory=dict)  # what is heard, if that was asked for
    # Not a field, which `asdict` and pandas would show. `replace` carries it over all the same.
    _silent_scores: InitVar[dict[str, float] | None] = None

    def __post_init__(self, silent_scores: dict[str, float] | None) -> None:
        vars(self)["_silent_scores"] = silent_scores

    @property
    def forced_scores(self) -> dict[str, float]:
        """The scores even for silence, because a submission needs a class in every row."""
        return vars(self)["_silent_scores"] or self.scores

    def to_rows(self) -> list[Cells]:
        names = ("file", "label", "confidence", "status", "error", "warning")
        cells: Cells = {name: getattr(self, name) for name in names}
        return [cells | prefixed("score", self.scores) | prefixed("tag", self.tags)]

    def _repr_html_(self) -> str:
        ranked = sorted(self.scores.items(), key=lambda pair: -pair[1])
        rows: list[Cells] = [{"scene": name, "probability": score} for name, score in ranked]
        rows += [{"sound": name, "probability": score} for name, score in self.tags.items()]
        verdict = f"{self.label} ({self.status})" if self.label else self.status
        return html_table(
            rows, " · ".join(filter(None, (self.file, verdict, self.error, self.warning)))
        )


def summarise(
    windows: Iterable[WindowScores],
    classes: Sequence[str],
    file: str | None,
    name_tags: NameTags | None = None,
) -> Prediction:
    """Average the windows, each by the time that it adds. Silent ones do not vote."""
    total = np.zeros(len(classes))
    of_silence, tag_sums = total, np.zeros(1)
    sounding_seconds = unfamiliar_seconds = covered_until = 0.0
    note = None
    for window in windows:
        note = note or window.note
        seconds = window.end - max(window.start, covered_until)
        covered_until = window.end
        if window.status == "silent":
            of_silence = window.scores
            continue
        total = total + seconds * window.scores
        if name_tags and window.outputs.tags is not None:
            tag_sums = tag_sums + seconds * window.outputs.tags
        sounding_seconds += seconds
        unfamiliar_seconds += seconds * (window.status == "unfamiliar")
    mean = total / sounding_seconds if sounding_seconds else of_silence
    scores = dict(zip(classes, mean.tolist(), strict=True))
    if not sounding_seconds:
        return Prediction(file, "silent", _silent_scores=scores)
    label = classes[int(mean.argmax())]
    status: Status = "unfamiliar" if unfamiliar_seconds > sounding_seconds / 2 else "ok"
    warning = note if status == "unfamiliar" else None
    tags = name_tags(tag_sums / sounding_seconds) if name_tags else {}
    return Prediction(file, status, label, scores[label], scores, None, warning, tags)
