"""The model folder, and prediction from it on ONNX Runtime."""

from soundscene.model.embeddings import Embeddings
from soundscene.model.folder import check_destination
from soundscene.model.joining import join
from soundscene.model.model import Model, ModelLike, load
from soundscene.model.prediction import Prediction
from soundscene.scores import Outputs, Status, WindowScores

__all__ = [
    "Embeddings",
    "Model",
    "ModelLike",
    "Outputs",
    "Prediction",
    "Status",
    "WindowScores",
    "check_destination",
    "join",
    "load",
]
