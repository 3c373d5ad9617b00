"""From the answers to a head, and to the window whose label would teach it most.

A Gaussian process spreads the labels along the graph of neighbours. The head, one linear layer,
learns from the labels and from those guesses, so it keeps the graph's gain without the graph.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular

from soundscene.evaluation.tuning import DOUBT, NOVELTY_LIMIT, USUAL_NOVELTY
from soundscene.examples import evenly
from soundscene.model.calibration import calibrated, fit_temperature
from soundscene.model.familiarity import Familiarity
from soundscene.model.fusion import Floats, log_softmax
from soundscene.model.spec import Calibration
from soundscene.project.corpus import Corpus
from soundscene.project.marks import Mark

# A confirmed hour has 360 windows that are much alike. These limits keep each fit quick.
WINDOWS_OF_A_MARK, MOST_EXAMPLES = 8, 700
LEAST_SHARE = 0.6  # of a window that a label must cover
ANSWERED_SHARE = 0.4
NOISE, UNSURE_NOISE = 0.1, 0.5
DOUBT_FALL = 6.0  # with the margin between the best two scenes, in deviations
LABEL_WEIGHT, PENALTY = 10.0, 0.5
USUAL_SHARPNESS = 8.0
SURE_GUESS = 0.15


class Learner:
    def __init__(self, corpus: Corpus, marks: Sequence[Mark]) -> None:
        self.corpus, self.marks = corpus, marks
        covered, examples = _coverage(corpus, marks)
        self.open = ~corpus.silent & (covered < ANSWERED_SHARE)  # by window: worth asking about
        self.classes = sorted(set(examples.values()) - {""})
        self.windows = np.array(list(examples), int)
        # A window that a person was unsure of has no class, but need not be asked about again.
        self.targets = np.equal.outer(
            np.array(list(examples.values()), object), np.array(self.classes, object)
        ).astype(np.float32)
        self.labelled = self.targets.any(axis=1)

        among, across = corpus.kernel(self.windows)
        noise = np.diag(np.where(self.labelled, NOISE, UNSURE_NOISE).astype(np.float32))
        root = cholesky(among + noise, lower=True, check_finite=False)
        self._inverse_root = solve_triangular(
            root, np.eye(len(root), dtype=np.float32), lower=True, check_finite=False
        )
        self._explained = self._inverse_root @ across
        self.guesses = self._explained.T @ (self._inverse_root @ self.targets)  # (pool, classes)

    def most_telling(self, allowed: np.ndarray) -> int | None:
        """The pool's window whose label would most reduce the variance of the doubtful ones."""
        pool = self.corpus.pool
        if not (candidates := (self.open & allowed)[pool]).any():
            return None
        covariance = self.corpus.pool_kernel - self._explained.T @ self._explained
        variance = np.maximum(np.diag(covariance), 1e-6)
        second, best = np.sort(np.pad(self.guesses, [(0, 0), (0, 2)]), axis=1)[:, -2:].T
        doubt = np.exp(-DOUBT_FALL * (best - second) / np.sqrt(variance)) * self.open[pool]
        gain = doubt @ np.square(covariance) / (variance + NOISE) * np.sqrt(doubt)
        return int(pool[np.where(candidates, gain, -1).argmax()])

    @cached_property
    def head(self) -> np.ndarray:
        """(dimensions + 1, classes): from a point and a 1 to logits."""
        windows, targets, weights = self.teaching
        rows = np.pad(self.corpus.points[windows], [(0, 0), (0, 1)], constant_values=1)
        weighted = rows.T * weights
        products = (weighted @ rows).astype(float) + PENALTY * np.eye(rows.shape[1])
        layer = solve(products, weighted @ targets, assume_a="pos", check_finite=False)
        return (self._sharpness * layer).astype(np.float32)

    @cached_property
    def teaching(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The windows that the head learns from, with their targets and weights."""
        guessed = ~np.isin(self.corpus.pool, self.windows)
        counts = guessed.sum(), self.labelled.sum()
        return (
            np.append(self.corpus.pool[guessed], self.windows[self.labelled]),
            np.vstack([self.guesses[guessed], self.targets[self.labelled]]),
            np.repeat(np.array([1, LABEL_WEIGHT], np.float32), counts),
        )

    @cached_property
    def familiarity(self) -> Familiarity:
        windows, targets, _ = self.teaching
        embeddings = self.corpus.embeddings[windows[targets.max(axis=1) >= SURE_GUESS]]
        return Familiarity.fit(embeddings, embeddings[:0])

    @cached_property
    def calibration(self) -> Calibration:
        doubt = DOUBT / (NOVELTY_LIMIT - USUAL_NOVELTY)
        return Calibration(
            temperature=1, unfamiliar_above=NOVELTY_LIMIT, usual_novelty=USUAL_NOVELTY, doubt=doubt
        )

    def logits(self, windows: np.ndarray | slice) -> np.ndarray:
        return self.corpus.points[windows] @ self.head[:-1] + self.head[-1]

    def scores(self, windows: np.ndarray) -> tuple[Floats, np.ndarray]:
        """Probabilities, and whether each window is unfamiliar, as the saved model gives them."""
        novelty = self.familiarity.novelty(self.corpus.embeddings[windows])
        scores = calibrated(log_softmax(self.logits(windows)), novelty, self.calibration)
        return scores, novelty > self.calibration.unfamiliar_above

    @property
    def _sharpness(self) -> float:
        """By how each label would be guessed without itself. The questions are the hard windows."""
        inverse = self._inverse_root.T @ self._inverse_root
        left_out = self.targets - inverse @ self.targets / np.diag(inverse)[:, None]
        labels = self.targets[self.labelled].argmax(axis=1)
        logits = log_softmax(USUAL_SHARPNESS * left_out[self.labelled])
        return USUAL_SHARPNESS / fit_temperature(logits, labels, len(labels))


def _coverage(corpus: Corpus, marks: Sequence[Mark]) -> tuple[np.ndarray, dict[int, str]]:
    """The share of each window that is marked, and the label of each window to learn from."""
    covered = np.zeros(len(corpus))
    by_label: dict[str, list[int]] = defaultdict(list)
    best: dict[str, tuple[float, int]] = {}
    for mark in marks:
        if not mark.reviewed or (windows := corpus.by_recording.get(mark.digest)) is None:
            continue
        start, end = corpus.start[windows], corpus.end[windows]
        shares = (np.minimum(end, mark.end) - np.maximum(start, mark.start)) / (end - start)
        shares = np.maximum(shares, 0) * ~corpus.silent[windows]
        covered[windows] += shares
        whole = windows[shares >= LEAST_SHARE].tolist()
        by_label[mark.label] += evenly(whole, WINDOWS_OF_A_MARK) if whole[1:] else whole
        best[mark.label] = max(
            best.get(mark.label, (0, 0)), (shares.max(), windows[shares.argmax()])
        )
    most = MOST_EXAMPLES
    while (
        sum(min(len(windows), most) for windows in by_label.values()) > MOST_EXAMPLES and most > 1
    ):
        most = most * 9 // 10
    examples = {window: label for label, each in by_label.items() for window in evenly(each, most)}
    # A scene that has only short marks learns from the window that holds most of one.
    for label in sorted(set(best) - set(examples.values()) - {""}):
        if best[label][0] > 0:
            examples[int(best[label][1])] = label
    return covered, dict(sorted(examples.items(), key=lambda pair: _by_content(corpus, pair[0])))


def _by_content(corpus: Corpus, window: int) -> tuple[bytes, float]:
    return corpus.digests[window], corpus.start[window]
