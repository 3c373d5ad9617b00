import json
from dataclasses import replace

import pytest

import soundscene
from soundscene.reports.comparison import comparison_text

QUICK = {"epochs": 1, "threads": 1}


def test_the_table_is_what_evaluate_gives_and_a_rerun_trains_nothing(scenes, tmp_path, cli):
    arguments = ["compare", scenes, "compact", "--out", tmp_path, "--seeds=2", "--epochs=3"]
    (row,) = json.loads(cli(*arguments, "--json", "--threads=1").stdout)["rows"]
    folders = [tmp_path / f"split-seed-{seed}" / "compact" for seed in (0, 1)]
    accuracies = [soundscene.evaluate(folder, scenes).accuracy for folder in folders]
    assert row["accuracy_by_seed"] == pytest.approx(accuracies)
    assert row["accuracy"] == pytest.approx(sum(accuracies) / 2)
    assert row["interval"][0] <= row["accuracy"] <= row["interval"][1]
    assert row["macs_per_second"] == soundscene.info(folders[0], latency=False).macs_per_second

    again = cli(*arguments, "--by-class")
    assert "Training" not in again.stderr
    assert f"{row['accuracy']:.1%}" in again.stdout
    assert "forest" in again.stdout
    with pytest.raises(soundscene.UsageError, match="other data or settings"):
        soundscene.compare(scenes, ["compact"], tmp_path, **QUICK)


def test_without_a_split_each_clip_is_tested_once_in_folds_by_location(scenes, tmp_path):
    clips = [clip._replace(split=None) for clip in soundscene.load_dataset(scenes).clips]
    manifest = soundscene.datasets.Manifest.of(clips, "unsplit")
    assert soundscene.compare(manifest, ["compact"], tmp_path, **QUICK).folds == [1, 2, 3, 4]
    tested = [
        outcome.clip
        for fold in range(1, 5)
        for outcome in soundscene.evaluate(
            tmp_path / f"fold-{fold}-seed-0/compact", manifest
        ).outcomes
    ]
    assert sorted(tested) == sorted(clips)


def test_published_figures_stand_only_beside_the_papers_dataset(scenes, tmp_path):
    manifest = soundscene.load_dataset(scenes)
    elsewhere = soundscene.compare(manifest, ["cau-2020b"], tmp_path, **QUICK)
    assert [row.published for row in elsewhere.rows] == [None] * 4
    assert "published" not in comparison_text(elsewhere)

    official = replace(manifest, official="tau2020-3class")
    at_home = soundscene.compare(official, ["cau-2020b"], tmp_path, **QUICK)
    assert [row.published for row in at_home.rows] == [0.9527, 0.9374, 0.9285, 0.9238]
    assert "baseline, as published: 87.3%" in comparison_text(at_home)
