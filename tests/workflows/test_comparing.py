import json
from dataclasses import replace

import numpy as np
import pytest

import soundscene
from soundscene.audio import write_wav
from soundscene.datasets import Manifest, with_folds
from soundscene.evaluation import measure
from soundscene.reports.comparison import comparison_text
from soundscene.workflows import comparing
from soundscene.workflows.candidates import list_candidates, parse_sweep

QUICK = {"epochs": 1, "threads": 1}


@pytest.mark.slow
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
    assert soundscene.compare(manifest, ["statistics"], tmp_path, threads=1).folds == [1, 2, 3, 4]
    tested = [
        outcome.clip
        for fold in range(1, 5)
        for outcome in soundscene.evaluate(
            tmp_path / f"fold-{fold}-seed-0/statistics", manifest
        ).outcomes
    ]
    assert sorted(tested) == sorted(clips)


def test_published_figures_stand_only_beside_the_papers_dataset(
    scenes, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(comparing, "train", lambda data, out, **_: model.save(out, overwrite=True))
    manifest = soundscene.load_dataset(scenes)
    elsewhere = soundscene.compare(manifest, ["cau-2020b"], tmp_path, **QUICK)
    assert [row.published for row in elsewhere.rows] == [None] * 4
    assert "published" not in comparison_text(elsewhere)

    official = replace(manifest, official="tau2020-3class")
    at_home = soundscene.compare(official, ["cau-2020b"], tmp_path, **QUICK)
    assert [row.published for row in at_home.rows] == [0.9527, 0.9374, 0.9285, 0.9238]
    assert "baseline, as published: 87.3%" in comparison_text(at_home)


@pytest.fixture
def folded(scenes):
    clips = [clip._replace(split=None) for clip in soundscene.load_dataset(scenes).clips]
    return with_folds(Manifest.of(clips, "folded"), 2)


def test_fewer_folds_a_sweep_and_impulse_responses_in_one_table(folded, tmp_path):
    (tmp_path / "slow.toml").write_text('extends = "compact"\n[training]\nepochs = 1\n')
    write_wav(tmp_path / "dull.wav", np.hanning(400)[None].astype(np.float32) / 2, 16_000)
    table = soundscene.compare(
        folded,
        [tmp_path / "slow.toml", "statistics"],
        tmp_path / "runs",
        max_folds={"slow": 1},
        sweep={"head.variants": [0, 1]},
        impulse_responses=tmp_path / "dull.wav",
        threads=1,
    )
    assert [(row.system, row.folds, row.clips) for row in table.rows] == [
        ("slow", 1, 24),
        ("statistics head.variants=0", 2, 48),
        ("statistics head.variants=1", 2, 48),
    ]

    def tested(name, folds, **options):
        models = ((tmp_path / f"runs/fold-{k}-seed-0" / name, k) for k in folds)
        each = (soundscene.evaluate(model, folded, fold=k, **options) for model, k in models)
        return measure([outcome for evaluation in each for outcome in evaluation.outcomes])

    slow, plain, _ = table.rows
    model = soundscene.load(tmp_path / "runs/fold-2-seed-0" / plain.system)
    assert model.spec.members[0].origin.system["head"]["variants"] == 0
    on_its_fold = tested("slow", [1]).accuracy - tested(slow.best, [1]).accuracy
    assert slow.difference == pytest.approx(on_its_fold)
    dull = tested(plain.system, [1, 2], impulse_responses=tmp_path / "dull.wav")
    assert plain.convolved.log_loss == pytest.approx(dull.log_loss)
    assert plain.convolved.log_loss > plain.log_loss
    assert set(plain.by_device) == {"a", "b"}
    assert "Through the impulse responses" in comparison_text(table)
    assert "Through the impulse responses" in table._repr_html_()
    frame = table.to_frame().set_index("system")
    assert frame.loc[plain.system, "convolved:log_loss"] == plain.convolved.log_loss
    assert frame["head.variants"].tolist()[1:] == [0, 1]


def test_a_held_out_device_is_new_to_its_models(scenes, tmp_path, cli):
    rows = ["file,label,identifier,device,split"]
    for c in soundscene.load_dataset(scenes).clips:
        device = "../x" if c.name.endswith("0.wav") else "y"
        rows.append(f"{c.path},{c.label},{c.identifier},{device},{c.split}")
    (tmp_path / "meta.csv").write_text("\n".join(rows))
    arguments = ["compare", tmp_path, "statistics", "--out", tmp_path / "runs", "--threads=1"]
    found = json.loads(cli(*arguments, "--hold-out=device", "--set=variants=0", "--json").stdout)
    assert found["training_clips"] == {"../x": 18, "y": 18}
    assert (found["rows"][0]["clips"], list(found["rows"][0]["by_device"])) == (12, ["../x", "y"])
    models = sorted((tmp_path / "runs").glob("*/statistics"))
    devices = [soundscene.load(model).spec.members[0].origin.devices for model in models]
    assert devices == [("y",), ("../x",)]


def test_a_teacher_is_passed_on_unless_it_knows_test_clips(scenes, folded, model, tmp_path):
    with pytest.raises(soundscene.UsageError, match=r"teacher was trained on \d+ test clips"):
        soundscene.compare(folded, ["statistics"], tmp_path, teacher=model)
    assert not any(tmp_path.iterdir())
    soundscene.compare(scenes, ["statistics"], tmp_path, teacher=model, threads=1)
    with pytest.raises(soundscene.UsageError, match="other data or settings"):
        soundscene.compare(scenes, ["statistics"], tmp_path, threads=1)


def test_a_subset_and_a_table_of_scores_go_to_train(scenes, model, tmp_path, monkeypatch):
    def train(data, out, **options):
        given.append(options)
        return model.save(out)

    given, scores = [], tmp_path / "scores.csv"
    scores.write_text("file,label,rain\nrain-0-0.wav,rain,1\n")
    monkeypatch.setattr(comparing, "train", train)
    table = soundscene.compare(scenes, ["compact"], tmp_path, teacher=scores, subset="few.csv")
    assert (given[0]["teacher"].name, given[0]["subset"]) == (str(scores), "few.csv")
    assert "optimistic" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("16, 32", [16, 32]),
        ("last,best_loss", ["last", "best_loss"]),
        ('["mid", "side"]', [["mid", "side"]]),
        ('["mono"],["mid", "side"]', [["mono"], ["mid", "side"]]),
        ("{ a = 1, b = [2, 3] }", [{"a": 1, "b": [2, 3]}]),
        ("\"a,[\",'b,c'", ["a,[", "b,c"]),
    ],
)
def test_commas_part_a_sweep_but_not_a_list(text, values):
    expected = ({"key": values[0]}, {}) if len(values) == 1 else ({}, {"key": values})
    assert parse_sweep([f"key={text}"]) == expected


@pytest.mark.parametrize(
    ("sweep", "max_folds", "cause"),
    [
        ({"batch_sise": [1, 2]}, {}, "Did you mean training.batch_size"),
        ({"batch_size": [8, "x"]}, {}, "batch_size: Input should be"),
        ({"batch_size": [8, 8]}, {}, "8 twice"),
        ({"keep": "last"}, {}, "needs a list"),
        ({"epochs": [1, 2]}, {}, "both set to one value and swept"),
        ({}, {"compakt": 1}, "Did you mean compact"),
        ({}, {"compact": 0}, "at least 1 fold"),
    ],
)
def test_a_bad_sweep_or_limit_is_refused(sweep, max_folds, cause):
    with pytest.raises(soundscene.UsageError, match=cause):
        list_candidates(["compact"], {"training.epochs": 3}, sweep, max_folds)
