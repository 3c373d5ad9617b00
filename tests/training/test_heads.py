"""The systems `pretrained` and `statistics`."""

import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import soundscene
from soundscene import UsageError
from soundscene.audio import write_wav
from soundscene.datasets import Manifest
from soundscene.encoders import load_encoder
from soundscene.examples import features
from soundscene.training.heads import member
from soundscene.training.heads.ridge import Sums
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise, synthesise_walk

TONE = 0.1 * np.sin(np.arange(2 * SAMPLE_RATE) * 0.4)


def train(data, out, **options):
    return soundscene.train(data, out, **{"system": "statistics", "threads": 1, **options})


def scores(model, scene="rain", place=30):
    said = model.predict(synthesise(scene, place, 0, 2), sample_rate=SAMPLE_RATE)
    return np.array(list(said.scores.values()))


def folders(root, places):
    for scene, count in places.items():
        (root / scene).mkdir(parents=True)
        for place in range(20, 20 + count):
            write_wav(root / scene / f"{place}.wav", synthesise(scene, place, 0, 2), SAMPLE_RATE)
    return root


def test_running_sums_give_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    rows, weights = rng.standard_normal((90, 30), np.float32), rng.uniform(0.5, 2, 90)
    targets, shares = np.eye(3)[rng.integers(3, size=90)], rng.dirichlet(np.full(30, 5))
    sums, spare = Sums.empty(30, 3), Sums.empty(30, 3)
    for part in np.array_split(np.arange(90), 4):
        sums.add(rows[part], targets[part], weights[part])
    spare.add(rows[:20], targets[:20], weights[:20])

    rows, targets, weights = rows[20:], targets[20:], weights[20:]
    means = [np.average(rows, 0, weights * column) for column in targets.T]
    freedom = shares * np.sqrt(np.average(np.square(means), 0, weights @ targets) + 0.02)
    stretch = np.sqrt(np.append(freedom / freedom.sum(), 1))
    columns = np.column_stack([rows, np.ones(70)]) * stretch
    expected = Ridge(0.7, fit_intercept=False).fit(columns, targets, weights).coef_ * stretch
    np.testing.assert_allclose((sums - spare).solve(0.7, shares), expected.T, atol=1e-5)


def test_the_default_is_pretrained_and_needs_no_pytorch(scenes, tmp_path):
    code = (
        "import sys, soundscene as s; sys.modules['torch'] = None; data = sys.argv[1];"
        "m = s.train(data, 'model'); print(m.spec.system, s.evaluate(m, data).accuracy)"
    )
    result = subprocess.run([sys.executable, "-c", code, scenes], cwd=tmp_path, capture_output=True)
    assert result.stdout.split() == [b"pretrained", b"1.0"], result.stderr.decode()


@pytest.mark.parametrize(
    ("settings", "system"),
    [
        ({"epochs": 1}, "compact"),
        ({"training.epochs": 1, "window_seconds": 1}, "compact"),
        ({"front_end.window_seconds": 1, "variants": 0}, "pretrained"),
    ],
)
def test_settings_decide_the_default(settings, system, scenes, tmp_path):
    assert train(scenes, tmp_path / "m", system=None, settings=settings).spec.system == system


def test_a_head_refuses_epochs_unless_a_network_beside_it_takes_them(scenes, tmp_path):
    with pytest.raises(UsageError, match=r"statistics has no setting training\.epochs.*compact"):
        train(scenes, tmp_path / "model", epochs=3)
    table = soundscene.compare(scenes, ["statistics", "compact"], tmp_path, epochs=1, threads=1)
    assert [row.system for row in table.rows] == ["statistics", "compact"]


def test_the_seed_decides_the_model_and_neither_rows_nor_threads_nor_cache(
    scenes, tmp_path, monkeypatch
):
    first = train(scenes, tmp_path / "a")
    monkeypatch.setenv("SOUNDSCENE_CACHE", str(tmp_path / "cache"))
    backwards = Manifest.of(soundscene.load_dataset(scenes).clips[::-1], "backwards")
    assert train(backwards, tmp_path / "b", threads=2).identity == first.identity
    assert train(scenes, tmp_path / "c", seed=1).identity != first.identity


def test_only_new_clips_are_decoded(scenes, tmp_path, monkeypatch):
    train(scenes, tmp_path / "first", train_on="train")
    opened, open_audio = [], features.open_audio
    monkeypatch.setattr(
        features, "open_audio", lambda path: opened.append(path) or open_audio(path)
    )
    monkeypatch.setattr(features, "window_of", pytest.fail)
    write_wav(new := tmp_path / "new.wav", synthesise("rain", 731, 0, 2), SAMPLE_RATE)
    (tmp_path / "new.csv").write_text("file,label\nnew.wav,rain\n")
    train([scenes, tmp_path / "new.csv"], tmp_path / "second")
    assert opened == [str(new)]


def test_examples_beyond_those_in_memory_count_too(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(member, "SAMPLE", 12)
    monkeypatch.setattr(member, "CHUNK", 5)
    model = train(scenes, tmp_path / "model")
    assert member.HeadState.of(model, model.classes).weight == pytest.approx(36, rel=1e-4)
    assert model.spec.calibration.clips <= 15
    assert soundscene.evaluate(model, scenes).accuracy == 1


@pytest.mark.parametrize("copies", [False, True])
def test_held_out_scores_know_nothing_of_their_own_place(copies, scenes, tmp_path):
    """With labels dealt at random to places, only a leak could beat chance by far."""
    clips, rng = soundscene.load_dataset(scenes).clips, np.random.default_rng(0)
    places = sorted({clip.place for clip in clips})
    label = dict(zip(places, rng.permutation(list("abcdef") * 4), strict=True))
    clips = [clip._replace(label=str(label[clip.place]), split=None) for clip in clips]
    if copies:
        clips += [c._replace(location=f"{c.location} again", end=2.0) for c in clips]
    calibration = train(Manifest.of(clips, "random"), tmp_path / "model").spec.calibration
    assert calibration.clips == len(clips)
    assert calibration.accuracy < 0.4


def test_one_clip_of_a_class_beside_many(scenes, tmp_path, caplog):
    model = train([scenes, folders(tmp_path / "data", {"cafe": 1})], tmp_path / "model")
    assert model.predict(synthesise("cafe", 20, 1, 2), sample_rate=SAMPLE_RATE).label == "cafe"
    assert model.spec.calibration.clips == 36
    assert "No place of cafe could be held out" in caplog.text


def test_two_encoders_cannot_give_one_name_to_different_inputs(scenes, tmp_path, monkeypatch):
    first = load_encoder("statistics")
    other = replace(first, name="other", inputs={"mel": first.inputs["narrow"]})
    by_name = {"statistics": first, "other": other}
    monkeypatch.setattr("soundscene.training.features.load_encoder", by_name.get)
    with pytest.raises(UsageError, match="both called mel"):
        train(scenes, tmp_path / "model", settings={"encoders": list(by_name)})


def test_120_classes(tmp_path):
    rng, time = np.random.default_rng(0), np.arange(8000) / 8000

    def hum(number):
        tones = np.sin(
            2 * np.pi * np.outer([100 * 1.2 ** (number % 12), 1100 * 1.13 ** (number // 12)], time)
        )
        return (0.05 * tones.sum(0) + 0.02 * rng.standard_normal(8000)).astype(np.float32)

    rows = ["file,label,identifier"]
    for number, take in np.ndindex(120, 2):
        write_wav(tmp_path / f"{number}-{take}.wav", hum(number)[None], 8000)
        rows.append(f"{number}-{take}.wav,hum{number},{number}-{take}")
    (tmp_path / "meta.csv").write_text("\n".join(rows))
    model = train(tmp_path / "meta.csv", tmp_path / "model", settings={"variants": 1})
    said = [model.predict(hum(number), sample_rate=8000).label for number in range(120)]
    assert np.mean([label == f"hum{number}" for number, label in enumerate(said)]) > 0.9


@pytest.mark.parametrize("system", ["statistics", "pretrained", "compact"])
@pytest.mark.parametrize("places", [1, 2])
def test_the_smallest_models_are_unsure_of_strange_sound(system, places, tmp_path):
    data = folders(tmp_path / "data", {"forest": places, "street": places})
    model = train(data, tmp_path / "model", system=system)
    assert (model.spec.calibration.accuracy is None) == (places == 1)
    own, strange = (
        model.predict(data / "forest/20.wav"),
        model.predict(TONE, sample_rate=SAMPLE_RATE),
    )
    assert (own.label, own.status, strange.status) == ("forest", "ok", "unfamiliar")
    assert strange.confidence < min(0.8, own.confidence)
    # Four places without a mistake prove little.
    assert places == 1 or np.mean([scores(model, "forest", place)[0] for place in range(5)]) < 0.97


def test_confidence_falls_with_novelty_before_the_flag_trips(pretrained):
    sound = synthesise("rain", 3, 5, 2)
    novelty = pretrained.score_window(
        soundscene.audio.Window(sound, SAMPLE_RATE, 0, 2)
    ).outputs.novelty
    said = []
    for beyond in (0, 0.2, 0.4):
        moved = {"usual_novelty": novelty[0] - beyond, "unfamiliar_above": novelty[0] + 1}
        model = pretrained.changed(calibration=pretrained.spec.calibration.model_copy(update=moved))
        said.append(model.predict(sound, sample_rate=SAMPLE_RATE))
    assert {(each.label, each.status) for each in said} == {("rain", "ok")}
    assert said[0].confidence > said[1].confidence > said[2].confidence


def test_init_keeps_every_class_unless_told_to_drop_them(pretrained, scenes, tmp_path):
    data = folders(tmp_path / "data", {"cafe": 2, "rain": 1})
    more = train(data, tmp_path / "more", system=None, init=pretrained)
    assert more.classes == ["cafe", "forest", "rain", "street"]
    assert soundscene.evaluate(more, scenes).accuracy == 1
    assert scores(more, "cafe").argmax() == 0
    fewer = train(data, tmp_path / "fewer", system=None, init=pretrained, drop_classes=True)
    assert (fewer.classes, scores(fewer).argmax()) == (["cafe", "rain"], 1)
    for system in ("statistics", "compact"):
        with pytest.raises(UsageError, match="other encoders"):
            train(data, tmp_path / "other", system=system, init=pretrained)


def test_a_head_follows_a_network_and_a_network_a_head(model, pretrained, scenes, tmp_path):
    options = {
        "relabel": {"forest": "street", "street": "forest"},
        "settings": {"teacher_share": 1},
    }
    head = train(scenes, tmp_path / "head", teacher=model, **options)
    network = train(
        scenes, tmp_path / "net", system="compact", epochs=20, teacher=pretrained, **options
    )
    for student in (head, network):
        assert soundscene.evaluate(student, scenes).accuracy >= 0.8


@pytest.mark.parametrize("system", ["statistics", "compact"])
def test_a_teacher_that_knows_the_validation_clips_changes_no_figure(
    system, pretrained, scenes, tmp_path
):
    options = {"system": system, "epochs": 3 if system == "compact" else None}
    alone = train(scenes, tmp_path / "alone", **options)
    taught = train(scenes, tmp_path / "taught", teacher=pretrained, **options)
    assert taught.files[0]["network"] != alone.files[0]["network"]
    for clip, rows in alone.provenance.held_out.items():
        before, after = np.array(rows)[:, :-1], np.array(taught.provenance.held_out[clip])[:, :-1]
        assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.999
    assert taught.spec.calibration.accuracy == alone.spec.calibration.accuracy


def test_selection_uses_out_of_fold_scores_and_no_audio(pretrained, scenes, tmp_path, monkeypatch):
    turned = {"forest": "rain", "rain": "street", "street": "forest"}
    wrong = train(scenes, tmp_path / "wrong", relabel=turned)
    monkeypatch.setattr(soundscene.Model, "run", pytest.fail)
    joined = soundscene.ensemble([wrong, pretrained], tmp_path / "both", data=scenes, select=True)
    assert [each.name for each in joined.spec.members] == ["pretrained"]
    assert joined.spec.calibration.clips == 36


def test_one_graph_for_a_head_and_a_network_of_another_rate(model, pretrained, scenes, tmp_path):
    joined = soundscene.ensemble([model, pretrained], tmp_path / "both", data=scenes)
    made = soundscene.export(joined, tmp_path / "out", waveform=True, data=scenes)
    assert made.waveform.largest_difference < 1e-3
    assert b"Schmid" in (tmp_path / "out" / "waveform.onnx").read_bytes()


def test_the_commands(pretrained, scenes, tmp_path, cli):
    small, walk = tmp_path / "small", tmp_path / "walk.wav"
    arguments = ["--int8", "--waveform", "--data", scenes, "--out", small, "--json"]
    made = json.loads(cli("export", pretrained.folder, *arguments).stdout)
    assert made["costs"]["parameter_bytes"] < 0.3 * made["costs_before"]["parameter_bytes"]
    assert made["after"]["accuracy"] == 1
    over = cli("info", small, "--budget", "dcase2024", status=1)
    assert f"--system compact --teacher {small}" in over.stderr

    write_wav(walk, synthesise_walk([("forest", 12), ("street", 12)], 40), SAMPLE_RATE)
    segments = pretrained.timeline(walk).segments
    assert list(dict.fromkeys(segment.label for segment in segments)) == ["forest", "street"]
    with walk.open("rb") as audio:
        lines = cli("listen", small, "--input", "-", stdin=audio).stdout.splitlines()
    assert [json.loads(lines[at])["label"] for at in (3, -3)] == ["forest", "street"]
    cli("evaluate", pretrained.folder, scenes, "--report", tmp_path / "report.html")


@pytest.mark.slow
def test_a_killed_run_carries_on(pretrained, scenes, tmp_path, cli, monkeypatch):
    cache, out = tmp_path / "cache", tmp_path / "models" / "model"
    monkeypatch.setenv("SOUNDSCENE_CACHE", str(cache))
    arguments = ["train", scenes, "--out", out, "--threads", 1]
    with subprocess.Popen([sys.executable, "-m", "soundscene", *map(str, arguments)]) as process:
        while process.poll() is None and len(list(cache.rglob("*.entry"))) < 20:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "Carrying on with pretrained" in cli(*arguments).stderr
    assert soundscene.load(out).identity == pretrained.identity
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.slow
def test_workers_need_no_encoder_file(pretrained, encoders, scenes, tmp_path, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setenv("SOUNDSCENE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SOUNDSCENE_ENCODERS", str(tmp_path / "empty"))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, local_directory=str(tmp_path / "dask"), **options) as cluster:
        monkeypatch.setenv("SOUNDSCENE_ENCODERS", str(shutil.copytree(encoders, tmp_path / "own")))
        remote = {"system": None, "scheduler": cluster.scheduler_address}
        assert train(scenes, tmp_path / "model", **remote).identity == pretrained.identity
        more = train(
            folders(tmp_path / "data", {"cafe": 2}), tmp_path / "more", init=pretrained, **remote
        )
        with cluster.get_client() as client:
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(done.values()) >= 6 + 2  # The first six clips go singly, and later ones in chunks.
    assert scores(more, "cafe").argmax() == 0


def test_init_keeps_its_window_and_takes_a_correction(pretrained, scenes, tmp_path):
    rows = ["file,start,end,label", f"{scenes}/audio/rain-0-0.wav,0,2,street"]
    rows += [f"{scenes}/audio/forest-0-{take}.wav,0,1,forest" for take in range(2)]
    (table := tmp_path / "fix.csv").write_text("\n".join(rows))
    fixed = train(table, tmp_path / "fixed", system=None, init=pretrained)
    assert fixed.window_seconds == 2
    assert fixed.predict(scenes / "audio" / "rain-0-0.wav").label == "street"


def test_init_counts_a_clip_once_however_often_it_is_given(pretrained, scenes, tmp_path):
    def windows(model):
        return round(member.HeadState.of(model, model.classes).weight)

    def again(data, init, **options):
        return train(data, tmp_path / str(len(list(tmp_path.iterdir()))), init=init, **options)

    first = train(scenes, tmp_path / "first")
    same = again(scenes, first)
    assert windows(same) == windows(first) == 36
    np.testing.assert_allclose(scores(same), scores(first), atol=1e-4)

    # A class that sorts first changes the numbers of the others.
    cafe = folders(tmp_path / "data", {"cafe": 2})
    more = again([scenes, cafe], same)
    assert windows(more) == 36 + 12  # It weighs as much as each of the others.
    fewer = again(scenes, more, drop_classes=True)
    assert windows(fewer) == windows(more)
    assert scores(again(cafe, fewer), "cafe").argmax() == 0
    assert windows(again(scenes, first, teacher=pretrained)) == 2 * 36


def test_a_datasets_own_validation_clips_are_scored_when_not_trained_on(scenes, tmp_path):
    clips = [
        clip._replace(split="validation") if clip.location.endswith("5") else clip
        for clip in soundscene.load_dataset(scenes).clips
    ]
    (system := tmp_path / "pair.toml").write_text('members = ["statistics", "compact"]')
    options = {"system": system, "epochs": 1, "train_on": "train"}
    model = train(Manifest.of(clips, "split"), tmp_path / "model", **options)
    assert [each.origin.clips for each in model.spec.members] == [30, 30]
    assert model.spec.calibration.clips == 6
