import pytest

from soundscene import load_system
from soundscene.model.spec import Epoch
from soundscene.training.neural.schedules import epoch_count, kept_epoch, learning_rate, should_stop

MARS, CAU = load_system("mars-type1-ms").training, load_system("cau-hpss-cnn").training
COMPACT = load_system("compact").training


def history(losses, accuracies=None):
    return [
        Epoch(learning_rate=1, loss=1, validation_loss=loss, validation_accuracy=accuracy)
        for loss, accuracy in zip(losses, accuracies or [0] * len(losses), strict=True)
    ]


@pytest.mark.parametrize(
    ("epoch", "rate"),
    # 1e-5 + 0.00099 / (1 + exp(13 (e − 30) / 60)); exp(6.5) = 665.14, exp(3.25) = 25.790
    [(0, 9.98514e-4), (15, 9.63046e-4), (30, 5.05e-4), (60, 1.14862e-5), (99, 1.00003e-5)],
)
def test_the_sigmoid_curve(epoch, rate):
    assert learning_rate(CAU, epoch + 0.5, 100, []) == pytest.approx(rate, rel=1e-5)


def test_a_shorter_run_follows_the_whole_sigmoid():
    assert learning_rate(CAU, 6, 20, []) == pytest.approx(5.05e-4)


def test_the_rate_falls_after_five_epochs_without_progress_and_the_run_stops_after_ten():
    run = history([3, 2, 2, 2.1, 2.2, 2.1, 2.3, 1.9] + [2] * 10)
    rates = [learning_rate(MARS, epoch, 200, run) for epoch in range(18)]
    assert rates == pytest.approx([1e-3] * 7 + [1e-4] * 6 + [1e-5] * 5)
    assert [should_stop(MARS, run[:length]) for length in (7, 17, 18)] == [False, False, True]
    assert kept_epoch(MARS, run) == 8


def test_cau_keeps_the_most_accurate_epoch_and_never_stops_early():
    run = history([1, 2, 3] + [4] * 20, [0.2, 0.6, 0.6] + [0.5] * 20)
    assert kept_epoch(CAU, run) == 2
    assert not should_stop(CAU, run)


def test_without_validation_the_last_epoch_is_kept():
    run = history([None] * 12, [None] * 12)
    assert (kept_epoch(MARS, run), should_stop(MARS, run)) == (12, False)


def test_one_cycle_rises_and_falls_to_nothing():
    rates = [learning_rate(COMPACT, e, 100, []) / COMPACT.learning_rate for e in (0, 10, 55, 100)]
    assert rates == pytest.approx([0.04, 1, 0.5, 0])


def test_the_default_schedule_grows_with_the_dataset():
    hours_heard = [hours * epoch_count(COMPACT, hours) for hours in (0.05, 1, 8, 40)]
    assert hours_heard == sorted(set(hours_heard))
    assert epoch_count(COMPACT, 1 / 8) == 2 * COMPACT.epochs_for_one_hour
