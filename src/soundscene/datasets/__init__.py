"""Datasets in any layout as one manifest of clips, and splits that cut no location."""

from soundscene.datasets.checking import CheckReport, check
from soundscene.datasets.download import Download, fetch
from soundscene.datasets.file_lists import with_listed_files
from soundscene.datasets.guesses import marked_as_guess
from soundscene.datasets.labels import Relabel, read_relabel, translation
from soundscene.datasets.last_seen import remember_recording
from soundscene.datasets.layouts import Data, load_dataset, spelled_like
from soundscene.datasets.manifest import SHARED, Clip, Manifest, Place, Split
from soundscene.datasets.named_files import NamedFiles
from soundscene.datasets.predictions import Predicted, Submission, read_predictions
from soundscene.datasets.splits import held_out_clips, training_clips, validation_split, with_folds
from soundscene.datasets.spot_check import SpotCheck, wilson_interval
from soundscene.datasets.subset import in_subset
from soundscene.datasets.table import Table, protect_cell, read_table

__all__ = [
    "SHARED",
    "CheckReport",
    "Clip",
    "Data",
    "Download",
    "Manifest",
    "NamedFiles",
    "Place",
    "Predicted",
    "Relabel",
    "Split",
    "SpotCheck",
    "Submission",
    "Table",
    "check",
    "fetch",
    "held_out_clips",
    "in_subset",
    "load_dataset",
    "marked_as_guess",
    "protect_cell",
    "read_predictions",
    "read_relabel",
    "read_table",
    "remember_recording",
    "spelled_like",
    "training_clips",
    "translation",
    "validation_split",
    "wilson_interval",
    "with_folds",
    "with_listed_files",
]
