"""The windows of a dataset's clips, with their inputs and vectors in the cache."""

from soundscene.examples.copies import find_copies
from soundscene.examples.example import Example, clips_of, evenly, opening_landmarks, sound_digest
from soundscene.examples.features import Feature, read_features
from soundscene.examples.preparation import prepare, usual_window
from soundscene.examples.unlabelled import UNLABELLED, unlabelled_clips

__all__ = [
    "UNLABELLED",
    "Example",
    "Feature",
    "clips_of",
    "evenly",
    "find_copies",
    "opening_landmarks",
    "prepare",
    "read_features",
    "sound_digest",
    "unlabelled_clips",
    "usual_window",
]
