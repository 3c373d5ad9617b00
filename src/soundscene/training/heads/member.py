"""Fit one head. Its own cross-validation by place blends its blocks, and gives held-out scores."""

import logging
import time
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from soundscene.cache import Cache
from soundscene.encoders import Encoder
from soundscene.errors import ModelError
from soundscene.evaluation.tuning import held_out_rows, run_examples, with_held_out
from soundscene.examples import clips_of, evenly, read_features
from soundscene.model import Model
from soundscene.model.calibration import fit_factors
from soundscene.model.familiarity import Familiarity
from soundscene.model.spec import Role
from soundscene.progress import progress
from soundscene.systems import HeadSystem
from soundscene.training.heads.folds import FOLDS, draw_folds, example_weights
from soundscene.training.heads.graph import head_graph, joined_inputs, licence_of
from soundscene.training.heads.ridge import Block, Scaling, Sums, blocks_of, scores_of
from soundscene.training.heads.state import HeadState
from soundscene.training.job import Job

log = logging.getLogger(__name__)

SAMPLE = 1000  # the examples that stay in memory, to scale, blend and calibrate on
CHUNK = 250
USUAL_BLEND = 8.0  # all factors together: ridge scores run from 0 to 1, and logits further
CORRECTION_WEIGHT = 10
# With few places to go by, a cautious regression on the tags carries over best.
TRUST_IN_TAGS = 12
BLEND_DEVIATION = 1.5  # of each factor's logarithm


def fit_head(job: Job) -> Model:
    """An unsaved, uncalibrated model."""
    began = time.monotonic()
    # The thread pools of NumPy and SciPy would spin against each other, and change the last bits.
    with threadpool_limits(1, user_api="blas"):
        fit = _Fit(job)
        clips = len(clips_of(fit.examples))
        log.info("Fitting %s on %d clips of %d classes.", job.system.name, clips, len(job.classes))
        by_fold, sums = fit.sum_up()
        blend, logits = fit.cross_validate(by_fold, sums)
        weights, bias = fit.solve(sums, blend)
        familiarity, novelty = fit.familiarity()

    graph, parameters = head_graph(fit.encoders, fit.scaling, weights, bias)
    taught = [Sums(block.products, block.with_targets[:, -len(bias) :]) for block in sums]
    files: dict[Role, bytes] = {
        "network": graph,
        "weights": HeadState(fit.scaling, taught, blend, fit.labels_by_sound()).to_bytes(),
        "familiarity": familiarity.to_bytes(),
        **licence_of(fit.encoders),
    }
    inputs = joined_inputs(fit.encoders)
    seconds = round(time.monotonic() - began, 2)
    model = job.member(fit.examples, inputs, parameters, files, seconds=seconds)
    held_out = held_out_rows((fit.examples[i] for i in fit.sample[fit.scored]), logits, novelty)
    model = model.with_provenances([model.provenance.model_copy(update={"held_out": held_out})])
    if job.init:  # as its encoders still are
        precision = job.init.spec.members[0].precision
        model = model.changed(
            members=(model.spec.members[0].model_copy(update={"precision": precision}),)
        )
    return with_held_out(model, fit.validation) if fit.validation else model


def usual_blend(blocks: Sequence[Block], penalties: Sequence[float]) -> np.ndarray:
    """(blocks, penalties): the factors before any cross-validation."""
    trust = np.ones((len(blocks), len(penalties)))
    trust[[block.name.endswith("tags") for block in blocks], np.argmax(penalties)] = TRUST_IN_TAGS
    return trust * USUAL_BLEND / trust.sum()


class _Fit:
    """An example is a row for each variant. Arrays of the sample are (examples, variants, ...)."""

    def __init__(self, job: Job) -> None:
        assert isinstance(job.system, HeadSystem)
        self.job, self.head, self.cache = job, job.system.head, Cache()
        self.features = [each for each in job.features if isinstance(each.source, Encoder)]
        self.encoders = [each.source for each in job.features if isinstance(each.source, Encoder)]
        self.blocks = blocks_of(self.encoders)
        self.before = HeadState.of(job.init, job.classes) if job.init else None

        own, self.validation = job.hold_out(0) if job.train_on == "train" else (job.examples, [])
        self.examples = [*own, *job.extra]
        self.labels = job.labels(self.examples)
        # Whole classes must not fall between the steps of the sample.
        firsts = np.unique(self.labels, return_index=True)[1]
        self.sample = np.union1d(evenly(range(len(self.examples)), SAMPLE), firsts)

        # Those of the last fold, which is never held out, cannot be scored.
        self.folds = draw_folds(self.examples, [self.examples[i] for i in self.sample], job.seed)
        self.folds[len(own) :] = FOLDS
        seen = np.zeros(len(self.examples), bool)
        if job.init:
            unseen = set(job.init.provenance.trained.unseen_examples(self.examples))
            seen[:] = [example not in unseen for example in self.examples]
        self.folds[seen] = FOLDS
        self.weights = self._weights(np.flatnonzero(seen))
        self.embeddings, vectors = self._read(self.sample)
        flat, weights = vectors.reshape(-1, vectors.shape[2]), self.weights[self.sample].ravel()
        self.scaling = (
            self.before.scaling if self.before else Scaling.fit(flat, weights, self.blocks)
        )
        self.rows = self.scaling(vectors)
        self.scored = self._scored()

    def sum_up(self) -> tuple[list[list[Sums]], list[Sums]]:
        """By fold and block, and by block. Targets are the labels, then as a teacher has them."""
        targets = np.eye(len(self.job.classes), dtype=np.float32)[self.labels]
        share = self.job.system.training.teacher_share if self.job.teacher else 0
        taught = self.job.teacher_targets(self.examples) if share else targets
        targets = np.hstack([targets, (1 - share) * targets + share * taught], dtype=np.float32)
        by_fold = [
            [Sums.empty(len(block.shares), targets.shape[1]) for block in self.blocks]
            for _ in range(FOLDS + 1)
        ]
        for indices, rows in self._chunks():
            for fold in np.unique(self.folds[indices]):
                mine = self.folds[indices] == fold
                flat = rows[mine].reshape(-1, rows.shape[2])
                wanted = targets[indices[mine]].repeat(rows.shape[1], axis=0)
                for sums, block in zip(by_fold[fold], self.blocks, strict=True):
                    sums.add(flat[:, block.columns], wanted, self.weights[indices[mine]].ravel())
        if self.before:
            by_fold.append([Sums(s.products, np.tile(s.with_targets, 2)) for s in self.before.sums])
        return by_fold, [sum(others, first) for first, *others in zip(*by_fold, strict=True)]

    def cross_validate(
        self, by_fold: Sequence[Sequence[Sums]], sums: Sequence[Sums]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The blend (blocks, penalties), and the logits of the scored examples as recorded."""
        classes, shape = len(self.job.classes), (len(sums), len(self.head.penalties))
        usual = usual_blend(self.blocks, self.head.penalties)
        if self.before and self.before.blend.shape == shape:
            usual = self.before.blend
        if not self.scored.any():
            return usual, np.empty((0, classes))
        rows, chosen = self.rows[self.scored], self.sample[self.scored]
        scores = np.empty((*shape, *rows.shape[:2], classes))
        for fold, (index, block) in product(np.unique(self.folds[chosen]), enumerate(self.blocks)):
            rest, mine = sums[index] - by_fold[fold][index], self.folds[chosen] == fold
            rest.with_targets = rest.with_targets[:, :classes]
            for number, solution in enumerate(self._solutions(rest, block)):
                scores[index, number, mine] = scores_of(rows[mine, :, block.columns], solution)

        # The made-up devices get half the say, or robustness would get none.
        variants = rows.shape[1]
        weights = np.outer(
            example_weights([self.examples[i] for i in chosen]), _shares(variants, 0.5)
        )
        weights *= len({self.examples[i].clip.place for i in chosen}) / weights.sum()
        flat, labels = scores.reshape(usual.size, -1, classes), self.labels[chosen].repeat(variants)
        blend = fit_factors(flat, labels, weights.ravel(), usual.ravel(), BLEND_DEVIATION)
        return blend.reshape(shape), np.tensordot(blend.reshape(shape), scores[:, :, :, 0], 2)

    def solve(self, sums: Sequence[Sums], blend: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The one linear layer: (width, classes) and (classes,)."""
        blocks = [
            np.tensordot(factors, self._solutions(each, block), 1)
            for factors, each, block in zip(blend, sums, self.blocks, strict=True)
        ]
        layer = np.vstack([*(block[:-1] for block in blocks), sum(block[-1] for block in blocks)])
        labelled, taught = np.hsplit(layer.astype(np.float32), 2)
        # The held-out scores are the labels' alone, and hold for logits of the same spread.
        spreads = [
            scores_of(self.rows[:, 0], each).std(axis=1).mean() for each in (labelled, taught)
        ]
        taught = taught * (spreads[0] / max(spreads[1], 1e-12))
        return taught[:-1], taught[-1]

    def familiarity(self) -> tuple[Familiarity, np.ndarray]:
        """Of all the sample, and the novelty of each scored example to the other folds."""

        def fit(kept: np.ndarray) -> Familiarity:
            variants = self.embeddings[kept, 1:].reshape(-1, self.embeddings.shape[2])
            own = Familiarity.fit(self.embeddings[kept, 0], variants)
            if (init := self.job.init) and set(init.classes) <= set(self.job.classes):
                return init.familiarities[0].with_prototypes_of(own)
            return own

        folds, novelty = self.folds[self.sample], np.empty(len(self.sample))
        for fold in np.unique(folds[self.scored]):
            novelty[folds == fold] = fit(folds != fold).novelty(self.embeddings[folds == fold, 0])
        return fit(folds >= 0), novelty[self.scored]

    def labels_by_sound(self) -> dict[str, int]:
        own = zip((example.sound for example in self.examples), self.labels.tolist(), strict=True)
        return {**(self.before.labels if self.before else {}), **dict(own)}

    def _weights(self, seen: np.ndarray) -> np.ndarray:
        """(examples, variants), with about one for each example."""
        shares = example_weights(self.examples)
        weights = shares * len(self.examples) / len(set(self.labels))
        if self.before and self.job.init:
            # A new class must weigh as much as the known ones, however few its clips.
            known = np.isin(self.job.classes, self.job.init.classes)[self.labels]
            usual = self.before.weight / len(self.job.init.classes)
            weights = np.where(known, weights, shares * usual)
            # What the sums hold must not count twice, unless a teacher or an equaliser changes it.
            stored = np.array([self.before.labels.get(e.sound, -1) for e in self.examples])
            unchanged = stored == self.labels
            if not (self.job.teacher or self.job.init.spec.members[0].adapted_seconds):
                weights[unchanged] = 0
            seen = seen[~unchanged[seen]]
            # The sums still hold the label that a correction replaces.
            init = self.job.init
            outputs = run_examples(init, (self.examples[index] for index in seen))
            for index, output in zip(seen, outputs, strict=True):
                if init.classes[output.logits.argmax()] != self.examples[index].clip.label:
                    weights[index] *= CORRECTION_WEIGHT
        return np.outer(weights, _shares(1 + self.head.variants, self.head.variant_share))

    def _scored(self) -> np.ndarray:
        """Which of the sample have their class in another fold too. None, if few classes do."""
        counts = np.zeros((FOLDS + 1, len(self.job.classes)))
        np.add.at(counts, (self.folds, self.labels), 1)
        if self.job.init:
            counts[FOLDS] += np.isin(self.job.classes, self.job.init.classes)
        folds, labels = self.folds[self.sample], self.labels[self.sample]
        scored = (folds < FOLDS) & (counts.sum(axis=0)[labels] > counts[folds, labels])
        if self.job.absent_classes:  # Their blend and calibration must stay as they are.
            scored[:] = False
        return scored & (len(set(labels[scored])) >= max(2, len(self.job.classes) / 2))

    def _solutions(self, sums: Sums, block: Block) -> np.ndarray:
        """One for each penalty. More windows need more of it, since those of a place are alike."""
        windows = max(float(sums.products[-1, -1]), 1)
        return np.array(
            [sums.solve(penalty * windows**0.5, block.shares) for penalty in self.head.penalties]
        )

    def _chunks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Every example's standardised rows, with its index."""
        yield self.sample, self.rows
        rest = np.setdiff1d(np.arange(len(self.examples)), self.sample)
        rest = rest[np.argsort(self.folds[rest], kind="stable")]
        with progress("Fitting", len(rest), shown=bool(len(rest))) as advance:
            for first in range(0, len(rest), CHUNK):
                indices = rest[first : first + CHUNK]
                yield indices, self.scaling(self._read(indices)[1])
                advance(len(indices))

    def _read(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The encoders' embeddings end to end, and their parts."""
        widths = [encoder.widths for encoder in self.encoders]
        in_embedding = np.concatenate([np.arange(sum(each)) < each[0] for each in widths])
        stored = np.empty((len(indices), 1 + self.head.variants, len(in_embedding)), np.float32)
        for rows, example in zip(stored, (self.examples[i] for i in indices), strict=True):
            np.concatenate(read_features(self.cache, example, self.features), axis=1, out=rows)
            if not np.isfinite(rows).all():
                raise ModelError(f"An encoder gives NaN or infinity for {example.clip.path}.")
        return stored.compress(in_embedding, axis=2), stored.compress(~in_embedding, axis=2)


def _shares(rows: int, of_variants: float) -> np.ndarray:
    shares = np.append(1 - of_variants, np.full(rows - 1, of_variants / max(rows - 1, 1)))
    return shares / shares.sum()
