import numpy as np
import pytest

from soundscene.model.calibration import fit_novelty_limit, fit_temperature
from soundscene.model.familiarity import Familiarity
from soundscene.model.fusion import fuse, log_softmax, soften

# Logits, so each member's row may carry any offset.
MEMBERS = np.log([[0.8, 0.1, 0.1], [0.2, 0.4, 0.4]]) + np.array([[3.0], [-7.0]])


@pytest.mark.parametrize(
    ("rule", "weights", "expected"),
    [
        ("mean", [1, 1], [0.5, 0.25, 0.25]),
        ("mean", [0.8, 0.2], [0.68, 0.16, 0.16]),
        ("geometric", [1, 1], [0.5, 0.25, 0.25]),  # √0.16, √0.04, √0.04 over 0.8
        ("geometric", [3, 1], [2 / 3, 1 / 6, 1 / 6]),  # the odds are 8^¾ · ½^¼ = 4
    ],
)
def test_fusion_by_hand(rule, weights, expected):
    np.testing.assert_allclose(np.exp(fuse(MEMBERS, weights, rule)), expected)


def test_one_member_can_veto_a_geometric_mean():
    members = np.log([[0.9, 0.1], [0.9, 0.1], [0.001, 0.999]])
    assert fuse(members, [1, 1, 1], "mean").argmax() == 0
    assert fuse(members, [1, 1, 1], "geometric").argmax() == 1


def test_temperature_by_hand():
    np.testing.assert_allclose(soften(np.log([0.9, 0.1]), 2), [0.75, 0.25])


def test_the_temperature_of_overconfident_scores_is_found():
    rng = np.random.default_rng(0)
    honest = log_softmax(2 * rng.standard_normal((4000, 5)))
    labels = (honest + rng.gumbel(size=honest.shape)).argmax(axis=1)
    assert fit_temperature(log_softmax(3 * honest), labels) == pytest.approx(3, rel=0.07)


def test_a_few_right_answers_make_a_model_surer_but_not_certain():
    scores = np.log([[0.7, 0.3]] * 8)
    assert 0.75 < soften(scores, fit_temperature(scores, np.zeros(8, int)))[0, 0] < 0.9


@pytest.mark.parametrize("held_out", [40, 400])
def test_about_one_known_window_in_twenty_passes_the_limit(held_out):
    rng = np.random.default_rng(0)
    centres = 3 * rng.standard_normal((5, 8))

    def known(count):
        return (centres[rng.integers(5, size=count)] + rng.standard_normal((count, 8))).astype("f")

    training = known(300)
    familiarity = Familiarity.from_bytes(Familiarity.fit(training, training).to_bytes())

    novelty = familiarity.novelty
    limits = [fit_novelty_limit(novelty(known(held_out)), familiarity.tail) for _ in range(20)]
    assert (novelty(known(1000))[:, None] > limits).mean() == pytest.approx(0.05, abs=0.02)
    assert novelty(-centres[:1].astype("f"))[0] > max(limits)


def test_a_short_tail_of_training_windows_does_not_draw_the_limit_close():
    assert fit_novelty_limit(np.full(40, 0.2), 0.1) == pytest.approx(0.2 + 0.5)
    assert fit_novelty_limit(np.full(40, 0.2), 0.8) == pytest.approx(0.2 + 0.8)
