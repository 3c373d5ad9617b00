"""Questions, answers and the model that comes of them."""

import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import soundscene
from soundscene import AudioError, DatasetError, UsageError
from soundscene.audio import write_wav
from soundscene.encoders import EncoderUnavailable, catalogue
from soundscene.encoders.encoder import Encoder
from soundscene.project import embedding
from soundscene.project.timelines import recording_timeline
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

SCENES = ["forest", "rain", "street"]


def truth(question):
    name = Path(question.file).stem
    return ["forest", "street", "rain"][int(question.start // 20)] if name == "walk" else name[:-2]


def answer(project, count):
    for _ in range(count):
        question = project.next_question()
        project.label(question.file, question.start, question.end, truth(question))


def test_a_few_answers_give_a_model_with_the_labels_that_were_shown(project, card, tmp_path):
    assert project.next_question().suggestions == []
    answer(project, 7)
    assert sorted(project.scenes) == SCENES
    model = project.save_model(tmp_path / "model")
    for file in card.glob("*-*.wav"):
        shown, said = project.question_at(file, 0, 4), model.predict(file, tags=5)
        assert said.label == shown.suggestions[0] == truth(shown)
        assert said.scores == pytest.approx(shown.scores, abs=1e-3)
        assert said.tags == pytest.approx(shown.tags, abs=1e-3)

    shown, classes = recording_timeline(project, project.recordings.digest_of(card / "walk.wav"))
    said = model.timeline(card / "walk.wav", hop=10)
    assert classes == model.classes
    assert [s.label for s in shown] == ["forest", "street", "rain"]
    assert [(*s[:3], s.status, s.laeq_db) for s in shown] == [
        (*s[:3], s.status, s.laeq_db) for s in said
    ]


def test_the_saved_model_is_an_ordinary_one(project, card, scenes, tmp_path):
    answer(project, 7)
    model = project.save_model(tmp_path / "model")
    assert str(tmp_path).encode() not in b"".join(p.read_bytes() for p in model.folder.iterdir())
    again = soundscene.train(scenes, tmp_path / "again", init=model, threads=1)
    assert again.predict(card / "rain-3.wav").label == "rain"
    (card / "test.csv").write_text(
        "file,label\n" + "".join(f"{s}-{n}.wav,{s}\n" for s in SCENES for n in range(6))
    )
    with pytest.raises(DatasetError, match="heard all 18"):
        soundscene.evaluate(model, card / "test.csv")
    with pytest.raises(UsageError, match="already exists"):
        project.save_model(tmp_path / "model")


def test_the_project_is_a_dataset(project, card, tmp_path):
    answer(project, 6)
    project.skip(card / "rain-0.wav", 0, 4)
    clips = soundscene.load_dataset(project.folder).clips
    assert {(c.path, c.start, c.end, c.label) for c in clips} == {
        (str(project.recordings.path_of(m.digest)), m.start, m.end, m.label)
        for m in project.answers.marks()
        if m.label
    }
    assert (
        soundscene.train(project.folder / "labels.csv", tmp_path / "model", threads=1).classes
        == SCENES
    )


def test_every_stretch_is_asked_once_and_then_none(project):
    asked = []
    while question := project.next_question():
        asked.append((question.file, question.start))
        if len(asked) % 3:
            project.label(question.file, question.start, question.end, truth(question))
        else:
            project.skip(question.file, question.start, question.end)
    assert len(set(asked)) == len(asked) == 18 + 6
    assert project.random_question() is None
    assert project.unlike_labelled() == []


def test_searches(project, card):
    assert {truth(q) for q in project.similar(card / "rain-0.wav", 0, 4, count=3)} == {"rain"}
    for scene in "forest", "street":
        project.label_all([(card / f"{scene}-{n}.wav", 0, 4) for n in range(6)], scene)
    project.label(card / "walk.wav", 0, 20, "forest")
    project.label(card / "walk.wav", 20, 40, "street")
    assert {truth(q) for q in project.unlike_labelled()} == {"rain"}
    assert len(project.similar(card / "forest-0.wav", 0, 4)) == 8  # the unlabelled ones


def test_every_action_is_undone_even_after_reopening(project, reopen, card):
    walk, states = card / "walk.wav", []
    for action in (
        lambda: project.label(walk, 0, 40, "Wood land"),
        lambda: project.label(walk, 20, 30, "street"),
        lambda: project.label(walk, 40, 50, "wood_land"),
        lambda: project.skip(card / "rain-0.wav", 0, 4),
        lambda: project.correct(walk, [(0, 20)], [(5, 10, None)]),
        lambda: project.rename("wood land", "forest"),
        lambda: project.rename("street", "Forest"),
        lambda: project.remove("forest"),
    ):
        states.append(sorted(project.answers.marks()))
        action()
    assert [m[2:5] for m in states[3]] == [
        *((0, 20, "Wood land"), (20, 30, "street"), (30, 40, "Wood land"), (40, 50, "Wood land"))
    ]
    assert {m.label for m in states[7]} == {"", "forest"}
    again = reopen()
    assert again.scenes == []
    for state in reversed(states):
        assert again.undo()
        assert sorted(again.answers.marks()) == state
    assert again.undo() is None


def test_a_spot_check_counts_what_the_model_said_before_it_was_told(project, card):
    answer(project, 7)
    verdicts, asked = [], []
    for lie in False, False, True, False:
        question = project.random_question()
        scene = "pond" if lie else question.suggestions[0]
        verdicts.append(
            project.label(question.file, question.start, question.end, scene, spot_check=True)
        )
        asked.append(question)
    assert verdicts == ["right", "right", "wrong", "right"]
    project.label(asked[2].file, asked[2].start, asked[2].end, "lake")
    check = project.spot_check
    assert (check.right, check.total) == (3, 4)
    assert check.interval == pytest.approx(binomtest(3, 4).proportion_ci(method="wilson"), abs=1e-4)
    project.restart_spot_check()
    assert project.spot_check is None
    assert "lake" in project.scenes


def test_first_guesses_give_way_to_the_answers(reopen, model, card):
    project = reopen(model=model)
    assert project.question_at(card / "rain-1.wav", 0, 4).suggestions[0] == "rain"
    assert recording_timeline(project, project.recordings.digest_of(card / "walk.wav"))[1] == SCENES
    for scene, name in ("rain", "wet"), ("forest", "dry"), ("street", "STREET"):
        project.label_all([(card / f"{scene}-{n}.wav", 0, 4) for n in (0, 2, 3, 4, 5)], name)
    assert project.scenes == ["wet", "dry", "street"]
    assert project.question_at(card / "rain-1.wav", 0, 4).suggestions[:2] == ["wet", "rain"]


def test_it_moves_with_its_audio_and_takes_more(project, reopen, card, tmp_path, monkeypatch):
    answer(project, 7)
    before = project.next_question()
    moved = shutil.copytree(card.parent, tmp_path / "elsewhere", copy_function=shutil.copy)
    shutil.rmtree(card)
    (moved / "card" / "rain-0.wav").rename(moved / "card" / "drizzle.wav")
    with monkeypatch.context() as patched:
        patched.setattr(Encoder, "__call__", pytest.fail)
        after = reopen(moved / "project").next_question()
    assert (after.digest, after.start, after.scores) == (before.digest, before.start, before.scores)
    assert all(
        Path(clip.path).exists() for clip in soundscene.load_dataset(moved / "project").clips
    )

    write_wav(tmp_path / "new.wav", synthesise("rain", 99, 0, 4), SAMPLE_RATE)
    reopen(moved / "project", tmp_path / "new.wav")
    grown = reopen(moved / "project")
    assert grown.progress().recordings == 20
    assert grown.question_at(tmp_path / "new.wav", 0, 4).suggestions[0] == "rain"


def test_recordings_that_are_gone_still_teach_but_are_not_asked(project, reopen, card, tmp_path):
    answer(project, 7)
    for file in card.glob("*-*.wav"):
        file.unlink()
    again = reopen()
    assert {Path(q.file).name for q in again.unlike_labelled()} == {"walk.wav"}
    assert again.save_model(tmp_path / "model").classes == SCENES


def test_bad_and_silent_files_are_passed_over(reopen, card, tmp_path):
    (folder := tmp_path / "odd").mkdir()
    (folder / "broken.wav").write_text("not audio")
    write_wav(folder / "silent.wav", np.zeros((1, 16_000), np.float32), 16_000)
    with pytest.raises(AudioError, match=r"None of the project's recordings has sound.*broken"):
        reopen(tmp_path / "new", folder).next_question()
    for name in "one.wav", "copy.wav":
        shutil.copy(card / "rain-0.wav", folder / name)
    project = reopen(tmp_path / "new")
    project.label(project.next_question().file, 0, 4, "rain")
    assert project.next_question() is None
    with pytest.raises(UsageError, match="two scenes or more"):
        project.save_model(tmp_path / "model")


def test_questions_come_while_it_embeds(reopen, card, tmp_path, monkeypatch):
    go_on, encode, calls = threading.Event(), embedding._encode, []

    def held_up(*work):
        calls.append(work)
        assert len(calls) < 12 or go_on.wait(60)
        return encode(*work)

    monkeypatch.setattr(embedding, "_encode", held_up)
    monkeypatch.setattr(embedding, "SECONDS_BETWEEN_WRITES", 0)
    project = reopen(tmp_path / "new", card, wait=False)
    answer(project, 1)
    assert project.progress().recordings_left > 10
    go_on.set()
    project.close()
    assert reopen(tmp_path / "new").progress()[1:5] == (1, 19, 0, 132)


def test_without_the_encoder_it_works_on_the_statistics(reopen, card, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise EncoderUnavailable("No encoder.")

    monkeypatch.setattr(catalogue, "_find", refuse)
    project = reopen()
    answer(project, 7)
    assert project.next_question().tags == {}
    model = project.save_model(tmp_path / "model")
    assert (model.spec.system, model.predict(card / "street-2.wav").label) == (
        "statistics",
        "street",
    )


@pytest.mark.parametrize(
    ("file", "start", "end", "scene", "cause"),
    [
        ("walk.wav", 50, 70, "rain", "within its 60 s"),
        ("walk.wav", 5, 5.2, "rain", "0.5 s or more"),
        ("walk.wav", float("nan"), 5, "rain", "no stretch"),
        ("other.wav", 0, 4, "rain", "not among"),
        ("walk.wav", 0, 4, " ", "cannot name a scene"),
        ("walk.wav", 0, 4, None, "cannot name a scene"),
        ("walk.wav", 0, 4, '["a"]', "cannot name a scene"),
    ],
)
def test_a_bad_answer_is_refused(project, card, file, start, end, scene, cause):
    with pytest.raises(UsageError, match=cause):
        project.label(card / file, start, end, scene)
    assert project.answers.marks() == ()


def test_what_is_no_project_is_refused(card, tmp_path):
    with pytest.raises(UsageError, match="holds other files"):
        soundscene.open_project(card, card)
    with pytest.raises(UsageError, match="not a project yet"):
        soundscene.open_project(tmp_path / "new")
    with pytest.raises(AudioError, match="does not exist"):
        soundscene.open_project(tmp_path / "new", tmp_path / "crad")
    assert not (tmp_path / "new").exists()
    (card.parent / "project" / "project.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(DatasetError, match="Upgrade soundscene"):
        soundscene.open_project(card.parent / "project")


def test_a_stored_project_of_format_1_opens_whole(reopen, tmp_path):
    """It has no vectors: they are made again whenever the encoder or its features change."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    project = reopen(tmp_path / "project")
    assert [(Path(m.file).name, *m[2:6], m.spot_check) for m in project.answers.marks()] == [
        ("forest.wav", 0, 1, "=wood, café", "ok", ""),
        ("rain.wav", 0, 1, "rain", "ok", ""),
        ("street.wav", 0, 1, "", "unsure", ""),
        ("more-rain.wav", 0, 1, "rain", "ok", "right"),
    ]
    assert project.question_at(tmp_path / "audio" / "more-rain.wav", 0, 1).suggestions[0] == "rain"
    assert project.undo().action == "renaming forest to =wood, café"
    assert sorted(project.scenes) == ["forest", "rain"]


def test_moving_a_boundary_does_not_bring_back_a_skipped_question(project, card):
    project.skip(card / "walk.wav", 0, 10)
    project.correct(card / "walk.wav", [(0, 20)], [])
    assert [mark.status for mark in project.answers.marks()] == ["unsure"]


def test_recordings_are_missed_only_until_their_new_place_is_named(project, reopen, card, caplog):
    moved = card.rename(card.with_name("disk"))
    assert reopen().recordings.missing == [str(card)]
    assert "card is not there" in caplog.text
    caplog.clear()
    assert reopen(project.folder, moved).recordings.missing == []
    assert "is not there" not in caplog.text


def test_a_spot_check_is_reported_only_for_the_model_that_it_checked(project, card, model, caplog):
    answer(project, 7)
    question = project.random_question()
    project.label(question.file, question.start, question.end, truth(question), spot_check=True)
    own = project.save_model(project.folder / "model")
    for each, check in (own, project.spot_check), (model, None), ("everyday", None):
        survey = soundscene.write_timelines(each, card / "rain-0.wav", reviewed=project.folder)
        assert survey.spot_check == check
    assert caplog.text.count("Left out the spot check") == 2


def test_the_projects_scenes_come_before_unlikely_first_guesses(reopen, card):
    project = reopen(model="everyday")
    for scene in SCENES:
        project.label_all([(card / f"{scene}-{n}.wav", 0, 4) for n in range(6)], f"my {scene}")
    names = project.question_at(card / "rain-0.wav", 0, 4).scores
    unlikely = [name for name, score in names.items() if score < 0.05]
    assert sorted(unlikely[:2]) == ["my forest", "my street"]
