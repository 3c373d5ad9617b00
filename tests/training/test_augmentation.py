import math

import numpy as np
import pytest
import torch

import soundscene
from soundscene import UsageError, load_system
from soundscene.training.neural.augmentation import augment, freq_mixstyle

PLANES = torch.randn(400, 2, 64, 65, generator=torch.Generator().manual_seed(0))
TARGETS = torch.eye(4)[torch.arange(400) % 4, None]
NONE = {"roll_seconds": 0, "mask_bands": 0, "mixstyle_share": 0}


def augmented(seed=0, count=400, **settings):
    system, rng = load_system("cp-mobile", NONE | settings), np.random.default_rng(seed)
    planes, targets = augment(PLANES[:count], TARGETS[:count], system, rng)
    assert torch.equal(targets, TARGETS[:count])
    return planes.numpy()


def test_what_is_off_changes_nothing_and_draws_nothing():
    rng = np.random.default_rng(0)
    assert augment(PLANES, TARGETS, load_system("compact"), rng)[0] is PLANES
    assert rng.random() == np.random.default_rng(0).random()


def test_each_example_is_rolled_by_its_own_shift_either_way():
    shifts = {
        next(s for s in range(-32, 33) if np.array_equal(np.roll(before, s, -1), after))
        for before, after in zip(PLANES.numpy(), augmented(roll_seconds=0.1), strict=True)
    }
    assert shifts == set(range(-6, 7))  # at 64 frames a second


@pytest.mark.parametrize(
    ("settings", "others", "widest"),
    [({"mask_bands": 12}, (1, 3), 12), ({"mask_seconds": 0.25}, (1, 2), 16)],
)
def test_a_mask_is_one_stretch_of_silence(settings, others, widest):
    planes = augmented(**settings)
    changed = planes != PLANES.numpy()
    np.testing.assert_allclose(planes[changed], math.log(1e-5))
    masks = changed.all(others)
    assert np.array_equal(masks, changed.any(others))
    assert set(masks.sum(1)) == set(range(widest + 1))
    assert np.diff(masks, prepend=False, append=False).sum(1).max() == 2
    assert masks.any(0).all()


def test_a_mask_may_be_wider_than_the_crop():
    assert (augmented(mask_seconds=100) != PLANES.numpy()).all((1, 2, 3)).any()


def test_mixstyle_mixes_each_bands_mean_and_deviation_and_keeps_the_rest():
    planes = PLANES[:3] * torch.tensor([1, 2, 5]).view(3, 1, 1, 1) + 4 * PLANES[3:6, :1, :, :1]
    partners, shares = [2, 0, 1], np.array([[1], [0.25], [0]], np.float32)
    mixed = freq_mixstyle(planes, torch.tensor(partners), torch.from_numpy(shares[:, 0]))
    before, after = (x.transpose(1, 2).flatten(2).numpy() for x in (planes, mixed))
    for figure in (np.mean, np.std):
        old = figure(before, axis=2)
        expected = shares * old + (1 - shares) * old[partners]
        np.testing.assert_allclose(figure(after, axis=2), expected, atol=1e-4)
    assert np.corrcoef(before[1, 7], after[1, 7])[0, 1] == pytest.approx(1)


def test_mixstyle_takes_its_share_of_the_batches():
    mixed = [(augmented(s, 4, mixstyle_share=0.4) != PLANES[:4].numpy()).any() for s in range(200)]
    assert np.mean(mixed) == pytest.approx(0.4, abs=0.1)


OWN = """
def next_class(planes, targets, rng, by):
    return planes, targets.roll(by, -1)

def planes_only(planes, targets, rng):
    return planes
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_augmentation.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_users_augmentation_shapes_training_and_never_runs_from_a_model(own, scenes, tmp_path):
    system = tmp_path / "own.toml"
    system.write_text('extends = "compact"\n[augmentation]\nname = "own_augmentation:next_class"')
    settings = {"augmentation.options.by": 1, "validation_share": 0}
    model = soundscene.train(
        scenes, tmp_path / "model", system=system, settings=settings, epochs=10, threads=1
    )
    assert model.predict(scenes / "audio" / "forest-7-0.wav").label == "rain"
    with pytest.raises(UsageError, match=r"\(own_augmentation:next_class\), which is never run"):
        soundscene.train(scenes, tmp_path / "next", init=model)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("own_augmentation:next_class", "missing 1 required positional argument: 'by'"),
        ("own_augmentation:planes_only", r"must return \(planes, targets\)"),
        ("own_augmentation:absent", "Cannot import the augmentation"),
        ("mixstyle", "package.module:function"),
    ],
)
def test_an_augmentation_that_cannot_work_is_refused(own, scenes, tmp_path, name, message):
    with pytest.raises(UsageError, match=message):
        soundscene.train(scenes, tmp_path / "model", settings={"augmentation.name": name})
