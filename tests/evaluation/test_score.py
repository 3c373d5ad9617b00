import json
import zipfile

import pytest

import soundscene
from soundscene import DatasetError

HEADER = "filename\tscene_label\tbus\tpark"


@pytest.fixture
def data(tmp_path):
    rows = ["file,label", "audio/a.wav,bus", "audio/b.wav,bus", "audio/c.wav,park"]
    (tmp_path / "meta.csv").write_text("\n".join(rows))
    return tmp_path


def score(data, *rows, **options):
    (data / "out.csv").write_text("\n".join(rows) + "\n")
    return soundscene.score(data / "out.csv", data / "meta.csv", **options)


def test_a_published_systems_figures_without_audio(real_data, tmp_path, cli):
    name = "TAU-urban-acoustic-scenes-2020-mobile-development"
    zipfile.ZipFile(real_data / "tau-meta" / f"{name}.zip").extractall(tmp_path)
    result = cli("score", real_data / "predictions" / "hu2020.csv", tmp_path / name, "--json")
    figures = json.loads(result.stdout)
    assert (round(figures["accuracy"], 4), round(figures["log_loss"], 4)) == (0.8187, 0.7886)
    assert (figures["clips"], figures["extra_rows"], len(figures["by_city"])) == (2968, 2, 10)
    devices = {device: round(value, 3) for device, value in figures["by_device"].items()}
    assert devices.items() >= {"a": 0.879, "b": 0.809, "s2": 0.770, "s6": 0.776}.items()
    unseen = sum(figures["by_device"][device] for device in ("s4", "s5", "s6")) / 3
    assert figures["unseen_devices"] == pytest.approx(unseen, abs=1e-3)

    three = soundscene.score(
        real_data / "predictions" / "hu2020.csv", tmp_path / name, relabel="tau3"
    )
    assert list(three.by_class) == ["indoor", "outdoor", "transportation"]
    assert three.accuracy > 0.9


def test_figures_by_hand_with_names_in_any_form(data):
    rows = [
        "a.wav\tbus\t0.5\t0.5",
        "C:\\x\\audio\\b.wav\tpark\t0.25\t0.75",
        "audio/c.wav\tpark\t0\t1",
    ]
    evaluation = score(data, HEADER, *rows, "audio/z.wav\tbus\t1\t0")
    assert (evaluation.accuracy, evaluation.extra_rows) == (0.75, 1)
    assert evaluation.log_loss == pytest.approx(0.693147)  # (ln 2 + ln 4 + 0) / 3


def test_labels_match_whatever_their_case_and_spaces(data):
    rows = ["a.wav\tBus\t0.5\t0.5", "b.wav\t BUS\t0.5\t0.5", "c.wav\tPark\t0.5\t0.5"]
    evaluation = score(data, "filename\tscene_label\tBus\tPark", *rows)
    assert (evaluation.accuracy, evaluation.log_loss) == (1, pytest.approx(0.693147))


def test_a_2019_file_has_no_log_loss(data):
    evaluation = score(data, "audio/a.wav\tbus", "audio/b.wav\tbus", "audio/c.wav\tbus")
    assert (evaluation.accuracy, evaluation.log_loss) == (0.5, None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a.wav\tbus", "b.wav\tbus"], r"no row for 1 of the 3.*audio/c\.wav"),
        (["a.wav\tbus", "b.wav\tbus", "audio/a.wav\tbus"], "rows 1 and 3"),
        (["a.wav\tbus", "b.wav\tbuss", "c.wav\tpark"], r"row 2.*Did you mean bus"),
        ([HEADER, "a.wav\tbus\t2.5\t-1"], "row 2"),
    ],
)
def test_faults_are_named(data, rows, message):
    with pytest.raises(DatasetError, match=message):
        score(data, *rows)


def test_namesakes_are_told_apart_by_their_folders(data):
    (data / "meta.csv").write_text("file,label\nbus/1.wav,bus\npark/1.wav,park\n")
    assert score(data, "x/park/1.wav\tpark", "x/bus/1.wav\tbus").accuracy == 1
    with pytest.raises(DatasetError, match="Give its folder too"):
        score(data, "1.wav\tpark", "bus/1.wav\tbus")


@pytest.mark.parametrize("format", ["csv", "jsonl", "dcase2019", "dcase2020"])
def test_what_predict_writes_scores_as_evaluate_does(
    format, model, model_folder, scenes, tmp_path, cli
):
    cli("predict", model_folder, scenes, "--format", format, "--out", tmp_path / "out")
    scored, evaluated = (
        soundscene.score(tmp_path / "out", scenes),
        soundscene.evaluate(model, scenes),
    )
    assert (scored.confusion, scored.extra_rows) == (evaluated.confusion, 36)
    if format != "dcase2019":
        assert scored.log_loss == pytest.approx(evaluated.log_loss, abs=1e-4)
