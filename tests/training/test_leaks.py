"""No copy of a training clip ever validates, calibrates or selects."""

import pytest

import soundscene
from soundscene import DatasetError
from soundscene.audio import resample, write_wav
from soundscene.datasets import Manifest
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

SYSTEMS = {"statistics": {}, "compact": {"epochs": 1, "train_on": "train", "threads": 1}}


@pytest.fixture(scope="module")
def data(made_once):
    """`own.csv`, a model of it from each system, and its clips at 22 kHz as other places."""

    def make(folder):
        folder.mkdir()
        for name, rate in {"own": SAMPLE_RATE, "copies": 22_050}.items():
            rows = ["file,label,identifier"]
            for scene in ("forest", "street"):
                for place in range(6):
                    samples = resample(synthesise(scene, 60 + place, 0, 8), SAMPLE_RATE, rate)
                    write_wav(folder / f"{name}-{scene}{place}.wav", samples, rate)
                    rows.append(f"{name}-{scene}{place}.wav,{scene},{name}-{scene}{place}")
            (folder / f"{name}.csv").write_text("\n".join(rows))
        for system, options in SYSTEMS.items():
            options = {**options, "train_on": "train+validation"}
            soundscene.train(folder / "own.csv", folder / system, system=system, **options)

    return made_once("leaks", make)


@pytest.mark.parametrize("system", SYSTEMS)
def test_copies_of_what_the_starting_point_trained_on(system, data, tmp_path):
    more = soundscene.train(
        data / "copies.csv", tmp_path / "m", init=data / system, **SYSTEMS[system]
    )
    assert more.spec.calibration.accuracy is None


def test_copies_of_what_the_teacher_trained_on(data, tmp_path):
    options = {"system": "compact", **SYSTEMS["compact"]}
    alone = soundscene.train(data / "copies.csv", tmp_path / "alone", **options)
    taught = soundscene.train(
        data / "copies.csv", tmp_path / "m", teacher=data / "statistics", **options
    )
    assert taught.spec.members[0].origin.validated_history == alone.spec.members[0].origin.history


def test_unlabelled_audio_leaves_out_copies_of_the_dataset(data, tmp_path, caplog):
    write_wav(tmp_path / "new.wav", synthesise("rain", 5, 0, 8), SAMPLE_RATE)
    audio = [tmp_path / "new.wav", *data.glob("copies-*.wav"), *data.glob("own-*0.wav")]
    options = {"teacher": data / "statistics", "epochs": 1, "threads": 1}
    student = soundscene.train(data / "own.csv", tmp_path / "m", unlabelled=audio, **options)
    assert "Left out 14 unlabelled recordings" in caplog.text
    assert student.spec.members[0].origin.clips == 12 + 1


def test_copies_are_no_data_to_calibrate_on(data, tmp_path):
    with pytest.raises(DatasetError, match="is a copy"):
        soundscene.ensemble([data / s for s in SYSTEMS], tmp_path / "m", data=data / "copies.csv")
    with pytest.raises(DatasetError, match="is a copy"):
        soundscene.export(data / "statistics", tmp_path / "m", int8=True, data=data / "copies.csv")


def test_a_clip_and_its_copy_share_a_fold(data, tmp_path):
    """The labels follow no scene, so only a leak could get them right."""
    clips = soundscene.load_dataset([data / "own.csv", data / "copies.csv"]).clips
    clips = [clip._replace(label="abc"[int(clip.path[-5]) % 3]) for clip in clips]
    model = soundscene.train(Manifest.of(clips, "both"), tmp_path / "m", system="statistics")
    assert model.spec.calibration.accuracy < 0.6
