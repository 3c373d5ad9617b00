from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundscene.timeline.smoothing import best_path, change_cost, evidence


@given(seed=st.integers(0, 2**32), windows=st.integers(1, 6))
def test_no_path_is_better_than_the_best(seed, windows):
    rng = np.random.default_rng(seed)
    heard, costs = rng.normal(size=(windows, 3)), rng.uniform(0, 2, windows)

    def worth(path):
        changes = [False, *(a != b for a, b in pairwise(path))]
        return heard[np.arange(windows), path].sum() - costs @ changes

    best = max(map(worth, product(range(3), repeat=windows)))
    assert worth(best_path(heard, costs)) == pytest.approx(best)


@pytest.mark.parametrize("per_window", [1, 2, 10])
@pytest.mark.parametrize(("windows", "kept"), [(1, False), (3, True)])
def test_a_blip_is_dropped_and_a_visit_is_kept_whatever_the_hop(per_window, windows, kept):
    said = np.repeat([0] * 5 + [1] * windows + [0] * 5, per_window)
    heard = evidence(np.eye(10)[said], np.full(len(said), 1 / per_window))
    path = best_path(heard, np.full(len(said), change_cost(10, 10, 60)))
    assert path.tolist() == (said * kept).tolist()
