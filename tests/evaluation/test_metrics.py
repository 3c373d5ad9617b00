import numpy as np
import pytest
from sklearn import metrics as reference

from soundscene.evaluation import metrics


@pytest.mark.parametrize("seed", range(5))
def test_metrics_are_scikit_learns_on_uneven_classes(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice(4, 300, p=[0.7, 0.1, 0.1, 0.1])
    probabilities = rng.dirichlet(np.ones(4), 300)
    predicted = probabilities.argmax(axis=1)
    assert metrics.accuracy(truth, predicted) == pytest.approx(
        reference.balanced_accuracy_score(truth, predicted)
    )
    assert metrics.log_loss(truth, 3 * probabilities) == pytest.approx(
        reference.log_loss(truth, probabilities)
    )
    np.testing.assert_array_equal(
        metrics.confusion_matrix(truth, predicted, 4), reference.confusion_matrix(truth, predicted)
    )


def test_no_label_is_wrong():
    truth, predicted = np.array([0, 0, 1]), np.array([0, -1, 1])
    assert metrics.accuracy(truth, predicted) == 0.75
    assert metrics.confusion_matrix(truth, predicted, 2).tolist() == [[1, 0], [0, 1]]


def test_calibration_error_by_hand():
    confidence, right = np.array([0.95, 1.0, 0.55, 0.55]), np.array([True, False, True, True])
    assert metrics.calibration_error(confidence, right) == pytest.approx((0.475 + 0.45) / 2)


def test_the_interval_counts_locations_and_not_clips():
    truth, predicted = np.zeros(400, int), np.arange(400) % 2
    one_each = metrics.accuracy_interval(truth, predicted, np.arange(400))
    assert one_each == pytest.approx((0.451, 0.549), abs=0.006)  # ±1.96 √(¼ / 400)
    copies = [np.repeat(values, 20) for values in (truth, predicted, np.arange(400))]
    assert metrics.accuracy_interval(*copies) == pytest.approx(one_each)


def test_a_few_locations_without_a_mistake_still_leave_doubt():
    truth = np.arange(6) % 2
    assert metrics.accuracy_interval(truth, truth, np.arange(6)) == pytest.approx(
        (0.6097, 1), abs=1e-4
    )
