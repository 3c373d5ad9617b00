from collections import Counter

import numpy as np
import pytest
import torch

from soundscene import load_dataset, load_system
from soundscene.cache import Cache
from soundscene.examples import Feature, prepare, read_features
from soundscene.training.features import features_for
from soundscene.training.neural import batches as batches_module
from soundscene.training.neural.augmentation import augment
from soundscene.training.neural.batches import Batches, Request
from soundscene.training.neural.sampling import crop_frames, epoch_requests


def batches_of(clips, system):
    [feature] = features_for(system, 0, len(clips))
    examples = prepare(clips, 2, [feature])
    _, labels = np.unique([example.clip.label for example in examples], return_inverse=True)
    return Batches(examples, feature, labels, torch.device("cpu"))


@pytest.mark.parametrize(
    ("name", "seconds", "frames"),
    [
        ("cau-deltas-cnn", 10, 400),
        ("cau-small-hpss", 10, 400),
        ("cau-deltas-cnn", 5, 200),
        ("mars-type1-lr", 10, 469),
    ],
)
def test_crops_are_the_papers(name, seconds, frames):
    assert crop_frames(load_system(name), seconds) == frames


def test_a_crop_is_a_stretch_of_its_example_and_can_reach_both_ends(scenes):
    system = load_system("compact-binaural")
    batches = batches_of(load_dataset(scenes).clips[:3], system)
    [[whole]] = read_features(Cache(), batches.examples[2], [Feature(batches.planes)])
    (crops,) = batches.read([Request(np.array([2, 2]), np.array([0, 0.9999]), 20)])
    np.testing.assert_array_equal(crops, [whole[..., :20], whole[..., -20:]])


@pytest.mark.parametrize("memory_bytes", [0, 2**30])
def test_a_variant_is_the_one_in_the_cache(scenes, memory_bytes, monkeypatch):
    monkeypatch.setattr(batches_module, "MEMORY_BYTES", memory_bytes)
    batches = batches_of(load_dataset(scenes).clips[:3], load_system("compact"))
    stored = [read_features(Cache(), e, [batches.feature])[0] for e in batches.examples]
    request = Request(np.array([2, 1, 1]), np.array([0, 0.9999, 0]), 16, np.array([7, 3, 0]))
    expected = [stored[2][7][..., :16], stored[1][3][..., -16:], stored[1][0][..., :16]]
    np.testing.assert_array_equal(next(batches.read([request])), expected)


def test_the_shares_of_made_up_devices_and_of_unlabelled_audio(scenes):
    system = load_system("compact", {"device_share": 0.4, "variants": 3})
    batches = batches_of(load_dataset(scenes).clips, system)
    batches.labels[:] = [0] * 4 + [1] * 2 + [-1] * 42
    rng = np.random.default_rng(0)
    requests = [each for _ in range(20) for each in epoch_requests(system, batches, 2, rng)]
    variants = np.concatenate([request.variants for request in requests])
    assert np.bincount(variants) / len(variants) == pytest.approx([0.6, *[0.4 / 3] * 3], abs=0.03)
    labels = batches.labels[np.concatenate([request.indices for request in requests])]
    assert np.bincount(1 + labels) / len(labels) == pytest.approx([0.5, 0.25, 0.25])


def test_a_large_dataset_has_fewer_devices_for_each_window():
    counts = [features_for(load_system("compact"), 0, n)[0].variants for n in (300, 2000, 14_000)]
    assert counts == [10, 5, 2]


def test_uneven_classes_are_drawn_equally_often_only_when_balanced(scenes):
    clips = load_dataset(scenes).clips[:20]  # 16 of one class, and 4 of another
    for balanced, expected in ((True, [10, 10]), (False, [16, 4])):
        settings = {"balance_classes": balanced, "batch_size": 5, "crop_seconds": 2}
        system = load_system("compact", settings)
        batches = batches_of(clips, system)
        requests = epoch_requests(system, batches, 2, np.random.default_rng(0))
        drawn = np.concatenate([request.indices for request in requests])
        assert np.bincount(batches.labels[drawn]).tolist() == expected


def test_processes_share_out_one_epoch(scenes):
    system = load_system("mars-type2-mono", {"batch_size": 8})
    batches = batches_of(load_dataset(scenes).clips, system)
    drawn = Counter()
    for rank in range(2):
        rng = np.random.default_rng(0)
        for request in epoch_requests(system, batches, 2, rng, rank=rank, ranks=2):
            assert len(request.indices) == 4
            drawn.update(request.indices.tolist())
    assert drawn == Counter(range(48))


@pytest.mark.parametrize(("name", "one_share"), [("mars-type1-ms", True), ("cau-hpss-cnn", False)])
def test_mixup_blends_planes_and_labels_alike(name, one_share):
    values = torch.arange(16.0) ** 2
    planes, labels = values.view(16, 1, 1, 1).expand(16, 2, 3, 4), torch.eye(16)[:, None]
    mixed, targets = augment(planes, labels, load_system(name), np.random.default_rng(1))
    torch.testing.assert_close(mixed[:, 1, 2, 3], targets[:, 0] @ values)
    shares = {round(share, 5) for share in targets[:, 0].diagonal().tolist() if share < 1}
    assert len(shares) == 1 if one_share else len(shares) > 8
