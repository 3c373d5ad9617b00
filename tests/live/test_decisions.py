from itertools import groupby

import numpy as np
import pytest

from soundscene.live.decisions import Decider, DecisionRule


def leaning(towards, score=0.9, classes=10, runner_up=None):
    """Scores for one class, with the rest spread evenly or nearly all on a runner-up."""
    rest = np.ones(classes) if runner_up is None else 1 + 1000 * np.eye(classes)[runner_up]
    rest[towards] = 0
    return score * np.eye(classes)[towards] + (1 - score) * rest / rest.sum()


def decided(rows, *, scene_seconds=60.0, novelties=None, seconds=1.0):
    """A row of None is silence."""
    classes = len(rows[0])
    decide = Decider(DecisionRule(classes, 2.0, scene_seconds, unfamiliar_above=1.0))
    return [
        decide(np.ones(classes) if row is None else row, novelty, row is None, seconds)
        for row, novelty in zip(rows, novelties or [0] * len(rows), strict=True)
    ]


def labels(rows, **options):
    return [label for _, label, _ in decided(rows, **options)]


@pytest.mark.parametrize("classes", [2, 3, 15, 100])
def test_the_first_window_answers_and_a_clear_change_is_followed_within_three(classes):
    heard = labels([leaning(1, 0.95, classes)] * 30 + [leaning(0, 0.95, classes)] * 5)
    assert heard[:30] == [1] * 30
    assert heard[32:] == [0] * 3


def test_a_cautious_model_is_followed_soon_and_keeps_its_low_confidence():
    results = decided([leaning(1, 0.3)] * 30 + [leaning(0, 0.3)] * 5)
    assert [label for _, label, _ in results[32:]] == [0] * 3
    assert results[-1][0].max() < 0.5


def test_a_sound_between_the_only_two_classes_does_not_flicker():
    shares = np.random.default_rng(0).uniform(0.3, 0.7, 300)
    assert set(labels([leaning(0, share, classes=2) for share in [0.95] * 10 + [*shares]])) == {0}


def test_a_near_miss_is_ignored_while_it_passes_and_wins_if_it_lasts():
    scene, rival = leaning(3), leaning(7, 0.7, runner_up=3)
    assert set(labels([scene] * 20 + [rival] * 15 + [scene] * 5)) == {3}
    assert labels([scene] * 20 + [rival] * 60)[-1] == 7


def test_two_classes_that_trade_places_do_not_flicker():
    shares = np.random.default_rng(0).uniform(0.25, 0.75, 300)
    rows = [leaning(0)] * 10 + [leaning(0, share, runner_up=1) for share in shares]
    assert len(list(groupby(labels(rows, scene_seconds=0)))) > 100
    assert set(labels(rows)) == {0}


def test_a_poor_first_answer_is_not_clung_to():
    assert labels([leaning(2, 0.55, runner_up=5), leaning(5, 0.7, runner_up=2)]) == [2, 5]


def test_longer_scenes_outlast_more():
    rows = [leaning(0)] * 30 + [leaning(1)] * 2 + [leaning(0)] * 5
    assert 1 in labels(rows)
    assert 1 not in labels(rows, scene_seconds=3600)


def test_a_short_hop_does_not_count_the_same_sound_again():
    def delay(per_second):
        rows = [leaning(0)] * 30 * per_second + [leaning(1, 0.7)] * 30 * per_second
        return labels(rows, seconds=1 / per_second).index(1) / per_second - 30

    assert delay(10) == pytest.approx(delay(1), abs=1)


def test_scores_are_a_fading_geometric_mean_since_the_scene_began():
    rng = np.random.default_rng(0)
    rows = [leaning(0)] * 9 + [rng.dirichlet(30 * leaning(1) + 1) for _ in range(20)]
    results = decided(rows)
    since = np.array(rows[[label for _, label, _ in results].index(1) :])
    weights = np.exp(-np.arange(len(since))[::-1] / 10)
    mean = np.prod(since ** (weights / weights.sum())[:, None], axis=0)
    expected = mean ** (weights.sum() / 2) ** 0.3
    np.testing.assert_allclose(results[-1][0], expected / expected.sum(), atol=1e-5)


def test_confidence_falls_while_another_class_gains():
    results = decided([leaning(3)] * 20 + [leaning(7, 0.8, runner_up=3)] * 15)
    scores, label, _ = results[-1]
    assert (label, results[19][0][3] > 0.9, scores[3] < 0.6) == (3, True, True)


def test_only_lasting_novelty_is_unfamiliar():
    novelties = [0] * 20 + [3] + [0] * 20 + [3] * 10 + [0] * 10
    statuses = [status for *_, status in decided([leaning(0)] * 61, novelties=novelties)]
    assert set(statuses[:41]) == {"ok"}
    assert (statuses[46], statuses[-1]) == ("unfamiliar", "ok")


def test_silence_forgets_all_before_it():
    faint = leaning(4, 0.2)
    *_, silence, after = decided([leaning(0)] * 9 + [None, faint], novelties=[5] * 10 + [0])
    assert (silence[0].any(), *silence[1:]) == (False, -1, "silent")
    assert after[1:] == (4, "ok")
    np.testing.assert_allclose(after[0], faint, atol=1e-6)
