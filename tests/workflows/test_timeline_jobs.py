import json
import os
from pathlib import Path

import pytest

import soundscene
from soundscene import SoundsceneError, UsageError
from soundscene.audio import write_wav
from soundscene.workflows import timelines as jobs
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise
from soundscene.workflows.timeline_output import write_timelines

# In clock order, which is not that of their names.
FILES = {
    "b_20240527_235957.wav": "forest",
    "a_20240528_000003.wav": "rain",
    "card/a_20240528_060000.wav": "street",
}
RESULTS = [name.replace(".wav", ".txt") for name in FILES]


def record(path, scene):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_wav(path, synthesise(scene, 1, 0, 6), SAMPLE_RATE)


@pytest.fixture(autouse=True)
def week(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, scene in FILES.items():
        record(f"week/{name}", scene)


@pytest.fixture
def heard(monkeypatch):
    """The names of the files that a model was run on."""
    names, make = [], jobs.make_timeline

    def noting(model, file, **options):
        names.append(Path(file).relative_to("week").as_posix())
        return make(model, file, **options)

    monkeypatch.setattr(jobs, "make_timeline", noting)
    return names


def labels(model, **options):
    return write_timelines(model, "week", "out", format="audacity", **options)


def test_the_command_goes_in_clock_order_and_sums_up_days_gaps_and_failures(cli, model_folder):
    Path("week/broken.wav").write_text("not audio")
    result = cli("timeline", model_folder, "week", "--format", "jsonl", "--threads", 2, status=1)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["file"], row["label"]) for row in rows] == [
        *((f"week/{name}", scene) for name, scene in FILES.items()),
        ("week/broken.wav", None),
    ]
    summary = [" ".join(line.split()) for line in result.stderr.splitlines()]
    assert any(line.startswith("forest 0:00:06 33.3% -") for line in summary)
    assert "2024-05-27 0:00:03 - -" in summary
    assert "2024-05-28 0:00:03 0:00:06 0:00:06" in summary
    assert summary[-2] == "Gap of 5:59:51, from 2024-05-28 00:00:09 to 2024-05-28 06:00:00."
    assert summary[-1].startswith("Skipped: week/broken.wav is not audio")


def test_a_given_start_runs_on_through_the_files_until_one_fails(model):
    for name in "1.wav", "2.wav", "4.wav":
        record(f"parts/{name}", "rain")
    Path("parts/3.wav").write_text("not audio")
    found = jobs.timelines(model, "parts", start="2024-05-28 10:00", timezone="UTC+2")
    assert [t.start_time and t.start_time.isoformat()[11:] for t in found] == [
        *("10:00:00+02:00", "10:00:06+02:00", "10:00:12+02:00", None)
    ]


def test_an_interrupted_job_keeps_what_was_done_and_a_rerun_does_the_rest(
    model, heard, monkeypatch
):
    noting = jobs.make_timeline

    def interrupted(*arguments, **options):
        if len(heard) == 2:
            raise KeyboardInterrupt
        return noting(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "make_timeline", interrupted)
        with pytest.raises(KeyboardInterrupt):
            labels(model)
        heard.clear()
        with pytest.raises(KeyboardInterrupt):
            write_timelines(model, "week", "all.csv")
    assert len(Path("all.csv").read_text().splitlines()) == 3

    heard.clear()
    os.utime("week/b_20240527_235957.wav")
    survey = labels(model)
    assert (heard, survey.reused) == (["card/a_20240528_060000.wav"], 2)
    assert survey.timelines == list(jobs.timelines(model, "week"))
    assert [Path("out", name).read_text().split()[2] for name in RESULTS] == list(FILES.values())


@pytest.mark.parametrize(
    "change", ["model", "hop", "scene_seconds", "timezone", "start", "channel"]
)
def test_results_of_another_model_or_other_settings_are_never_reused(model, heard, change):
    labels(model)
    heard.clear()
    changes = {
        "hop": 0.5,
        "scene_seconds": 5,
        "timezone": "UTC",
        "start": "2020-01-01",
        "channel": 2,
    }
    options = {"model": model, change: changes.get(change) or model.changed(calibration=None)}
    with pytest.raises(UsageError, match="another model or other settings"):
        labels(**options)
    labels(**options, overwrite=True)
    assert heard == list(FILES)


def test_changed_audio_is_noticed_even_with_the_same_size_and_time(model, heard):
    labels(model)
    heard.clear()
    path = Path("week/a_20240528_000003.wav")
    before = path.stat()
    record(path, "forest")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(UsageError, match="before its recording changed"):
        labels(model)
    labels(model, overwrite=True)
    assert heard == [path.name]
    assert Path("out", RESULTS[1]).read_text().endswith("forest (guess)\n")


def test_labels_that_a_person_wrote_or_changed_outlast_overwrite(model):
    Path("out").mkdir()
    Path("out", RESULTS[0]).write_text("0\t6\tmine\n")
    assert len(labels(model, overwrite=True).errors) == 1
    Path("out", RESULTS[1]).write_text("0\t6\tcorrected\n")
    assert labels(model).reused == 2
    survey = labels(model, hop=0.5, overwrite=True)
    assert ["never replaced" in error for error in survey.errors] == [True, True]
    kept = [Path("out", name).read_text().split()[2] for name in RESULTS]
    assert kept == ["mine", "corrected", "street"]


@pytest.fixture
def meanwhile(monkeypatch):
    """`meanwhile(action)` has it done while the last recording is heard."""

    def schedule(action):
        make = jobs.make_timeline

        def interfering(model, file, **options):
            if "card" in file:
                action()
            return make(model, file, **options)

        monkeypatch.setattr(jobs, "make_timeline", interfering)

    return schedule


@pytest.mark.parametrize("rerun", [False, True])
def test_labels_saved_into_the_folder_during_the_job_are_kept(model, meanwhile, rerun):
    if rerun:
        labels(model, hop=0.5)
    mine = Path("out", RESULTS[2])
    meanwhile(lambda: mine.parent.mkdir(exist_ok=True) or mine.write_text("0\t6\tmine\n"))
    [error] = labels(model, overwrite=True).errors
    assert f"{mine} may hold your own labels" in error
    assert mine.read_text() == "0\t6\tmine\n"


@pytest.mark.parametrize(("exists", "overwrite"), [(False, False), (False, True), (True, True)])
def test_a_file_saved_during_the_job_is_kept_and_so_is_the_result(
    model, meanwhile, exists, overwrite
):
    out = Path("walk.txt")
    if exists:
        out.write_text("old")
    meanwhile(lambda: out.write_text("mine"))
    with pytest.raises(SoundsceneError, match=r"The new result is in walk-2\.txt"):
        write_timelines(model, "week/card", out, format="audacity", overwrite=overwrite)
    assert out.read_text() == "mine"
    assert "street" in Path("walk-2.txt").read_text()


@pytest.mark.parametrize("by_renaming", [False, True])
def test_a_table_saved_while_it_grows_is_left_as_saved(model, meanwhile, by_renaming):
    out, saved = Path("all.csv"), []

    def review():
        saved.append(out.read_text().removesuffix("\n") + "yes\n")
        target = Path("draft") if by_renaming else out
        target.write_text(saved[0])
        target.replace(out)

    meanwhile(review)
    with pytest.raises(SoundsceneError, match="changed by another program"):
        write_timelines(model, "week", out)
    assert out.read_text() == saved[0]


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_index_is_made_again_until_a_person_changes_it(model, overwrite):
    index = Path("out/index.html")
    labels(model)
    record("week/second.wav", "rain")
    labels(model, overwrite=overwrite)
    assert "second.wav" in index.read_text()
    edited = index.read_text().replace("Recordings", "My notes")
    index.write_text(edited)
    for name in "third.wav", "fourth.wav":
        record(f"week/{name}", "rain")
        labels(model, overwrite=overwrite)
        assert name in Path("out/index-2.html").read_text()
    assert index.read_text() == edited


def test_a_csv_names_its_audio_from_its_own_folder_and_is_kept_once_reviewed(model):
    table = Path("tables/week.csv")
    write_timelines(model, "week", table)
    with pytest.raises(UsageError, match="--overwrite"):
        write_timelines(model, "week", table)
    write_timelines(model, "week", table, overwrite=True)
    table.write_text(table.read_text().replace("06:00:06.000,", "06:00:06.000,yes"))
    [clip] = soundscene.load_dataset(table).clips
    assert os.path.samefile(clip.path, "week/card/a_20240528_060000.wav")
    with pytest.raises(UsageError, match="holds reviewed rows"):
        write_timelines(model, "week", table, overwrite=True)


def test_recordings_with_one_name_get_a_result_each_and_leave_the_index_alone(model):
    for name in "a.wav", "a.flac", "index.wav":
        record(f"alike/{name}", "rain")
    write_timelines(model, "alike", "out")
    pages = {path.name for path in Path("out").glob("*.html")}
    assert pages == {"a.wav.html", "a.flac.html", "index.wav.html", "index.html"}


@pytest.mark.parametrize(
    ("out", "format", "message"),
    [
        ("week.html", None, "holds one recording"),
        (None, "raven", "holds one recording"),
        ("week/a_20240528_000003.wav", "csv", "name of a recording"),
        (None, "audacty", "Did you mean audacity"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(model, heard, out, format, message):
    with pytest.raises(UsageError, match=message):
        write_timelines(model, "week", out, format=format, overwrite=True)
    assert heard == []


@pytest.mark.slow
def test_a_cluster_gives_the_local_timelines(model):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        survey = write_timelines(model, "week", "out", scheduler=cluster.scheduler_address)
    assert survey.timelines == list(jobs.timelines(model, "week"))
