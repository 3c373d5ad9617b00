"""Metrics, the evaluation of models, and the scoring of other systems' output."""

from soundscene.evaluation.honest import evaluate
from soundscene.evaluation.result import Evaluation, Outcome, measure
from soundscene.evaluation.scoring import score

__all__ = ["Evaluation", "Outcome", "evaluate", "measure", "score"]
