"""Metrics, the evaluation of models, and the scoring of other systems' output."""

from soundscene.evaluation.evaluate import evaluate
from soundscene.evaluation.result import Evaluation, Outcome, measure, paired_difference
from soundscene.evaluation.score import score

__all__ = ["Evaluation", "Outcome", "evaluate", "measure", "paired_difference", "score"]
