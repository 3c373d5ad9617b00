import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn.metrics import balanced_accuracy_score

from soundscene.datasets import Clip
from soundscene.evaluation import Outcome, measure, paired_difference

PLACES, CLIPS_EACH = 80, 6


def evaluation(right):
    """`right` is (places, clips). Every fourth place is of class a, and the others of b."""
    outcomes = []
    for (place, take), is_right in np.ndenumerate(right):
        truth, other = "ba" if place % 4 else "ab"
        clip = Clip(f"/{place}-{take}", "", truth, str(place), "")
        outcomes.append(Outcome(clip, truth if is_right else other, None))
    return measure(outcomes)


@pytest.fixture
def rights():
    """Two systems that are right or wrong for whole places, and mostly for the same ones."""
    rng = np.random.default_rng(1)
    first = rng.random(PLACES) < 0.6
    second = first ^ (rng.random(PLACES) < 0.15)
    return [np.repeat(each[:, None], CLIPS_EACH, axis=1) for each in (first, second)]


def test_the_interval_is_a_paired_bootstrap_over_places(rights):
    def gap(is_a, first, second):
        return sum((first[m].mean() - second[m].mean()) / 2 for m in (is_a > 0, is_a == 0))

    by_place = (np.arange(PLACES) % 4 == 0) * 1.0, *(right[:, 0] * 1.0 for right in rights)
    expected = bootstrap(by_place, gap, paired=True, method="percentile", random_state=0)
    first, second = map(evaluation, rights)
    difference, interval = paired_difference([first], [second])
    assert difference == pytest.approx(gap(*by_place))
    assert interval == pytest.approx(tuple(expected.confidence_interval), abs=0.012)
    assert np.ptp(interval) < np.ptp(first.interval())


def test_only_clips_that_both_scored_are_paired(rights):
    whole, part = evaluation(rights[0]), evaluation(rights[1][:20])
    truth = [outcome.clip.label for outcome in part.outcomes]
    first, second = (
        balanced_accuracy_score(truth, [o.label for o in each.outcomes[: len(truth)]])
        for each in (whole, part)
    )
    assert paired_difference([whole], [part])[0] == pytest.approx(first - second)
    assert paired_difference([whole], [evaluation(rights[1][:1])])[1] is None
    assert paired_difference([measure(whole.outcomes[200:])], [part]) == (None, None)
