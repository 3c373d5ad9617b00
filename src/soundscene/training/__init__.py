"""From a dataset to a model folder. Only `neural` and `networks` import PyTorch."""

from soundscene.training.features import prepare_features
from soundscene.training.train import train

__all__ = ["prepare_features", "train"]
