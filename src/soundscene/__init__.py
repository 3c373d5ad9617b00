"""Tell where a recording was made.

    model = soundscene.train("recordings/", out="model/")
    model.predict("walk.m4a").label

Each name is imported when it is first used, so `import soundscene` itself costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from soundscene.errors import AudioError, DatasetError, ModelError, SoundsceneError, UsageError

if TYPE_CHECKING:
    from soundscene.datasets import check, fetch, load_dataset
    from soundscene.deploy import export, info
    from soundscene.evaluation import Evaluation, evaluate, score
    from soundscene.live import Listener, Moment, listen
    from soundscene.model import Embeddings, Model, Prediction, load
    from soundscene.project import Project, Question, open_project
    from soundscene.reports.evaluation_page import write_report
    from soundscene.reports.outcomes import write_outcomes
    from soundscene.systems import list_systems, load_system
    from soundscene.tabular import to_frame
    from soundscene.timeline import Segment, Survey, Timeline
    from soundscene.training import train
    from soundscene.workflows.adapting import adapt
    from soundscene.workflows.comparing import compare
    from soundscene.workflows.demo import demo
    from soundscene.workflows.embedding import write_embeddings
    from soundscene.workflows.ensembling import ensemble
    from soundscene.workflows.predicting import predict, write_predictions
    from soundscene.workflows.timeline_output import write_timelines
    from soundscene.workflows.timelines import timelines

_HOMES = {
    "check": "datasets",
    "fetch": "datasets",
    "load_dataset": "datasets",
    "export": "deploy",
    "info": "deploy",
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
    "score": "evaluation",
    "Embeddings": "model",
    "write_embeddings": "workflows.embedding",
    "Model": "model",
    "Prediction": "model",
    "load": "model",
    "open_project": "project",
    "Project": "project",
    "Question": "project",
    "list_systems": "systems",
    "load_system": "systems",
    "train": "training",
    "adapt": "workflows.adapting",
    "compare": "workflows.comparing",
    "demo": "workflows.demo",
    "ensemble": "workflows.ensembling",
    "predict": "workflows.predicting",
    "Timeline": "timeline",
    "Segment": "timeline",
    "Listener": "live",
    "Moment": "live",
    "Survey": "timeline",
    "listen": "live",
    "timelines": "workflows.timelines",
    "write_timelines": "workflows.timeline_output",
    "write_report": "reports.evaluation_page",
    "write_outcomes": "reports.outcomes",
    "to_frame": "tabular",
    "write_predictions": "workflows.predicting",
}

__all__ = [
    "AudioError",
    "DatasetError",
    "Embeddings",
    "Evaluation",
    "Listener",
    "Model",
    "ModelError",
    "Moment",
    "Prediction",
    "Project",
    "Question",
    "Segment",
    "SoundsceneError",
    "Survey",
    "Timeline",
    "UsageError",
    "adapt",
    "check",
    "compare",
    "demo",
    "ensemble",
    "evaluate",
    "export",
    "fetch",
    "info",
    "list_systems",
    "listen",
    "load",
    "load_dataset",
    "load_system",
    "open_project",
    "predict",
    "score",
    "timelines",
    "to_frame",
    "train",
    "write_embeddings",
    "write_outcomes",
    "write_predictions",
    "write_report",
    "write_timelines",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
