"""The model folder, and prediction from it on ONNX Runtime."""

from soundscene.model.folder import check_destination
from soundscene.model.joining import join
from soundscene.model.model import Model, ModelLike, load
from soundscene.model.prediction import Prediction, Status, WindowScores

__all__ = [
    "Model",
    "ModelLike",
    "Prediction",
    "Status",
    "WindowScores",
    "check_destination",
    "join",
    "load",
]
