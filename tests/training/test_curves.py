import csv

import pytest

import soundscene
from soundscene.training.neural import loop


def rows(path):
    with path.open() as file:
        return [{key: float(cell) for key, cell in row.items()} for row in csv.DictReader(file)]


def test_curves_grow_with_each_epoch_and_carry_on_after_a_stop(scenes, tmp_path, monkeypatch):
    def train(**options):
        return soundscene.train(scenes, tmp_path / "model", epochs=3, threads=1, **options)

    def stop_in_the_third(trainer, *arguments):
        if len(trainer.history) == 2:
            raise KeyboardInterrupt
        return run_epoch(trainer, *arguments)

    run_epoch = loop.Trainer.run_epoch
    with monkeypatch.context() as patch:
        patch.setattr(loop.Trainer, "run_epoch", stop_in_the_third)
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        with pytest.raises(KeyboardInterrupt):
            train()
    so_far = rows(tmp_path / ".model.unfinished/curves/compact-validated/metrics.csv")
    assert [row["step"] for row in so_far] == [1, 2]

    origin = train(curves=tmp_path / "curves").spec.members[0].origin
    runs = {"compact-validated": origin.validated_history, "compact": origin.history}
    for name, history in runs.items():
        expected = [
            {"step": n, **e.model_dump(exclude_none=True)} for n, e in enumerate(history, 1)
        ]
        assert rows(tmp_path / "curves" / name / "metrics.csv") == expected


def test_curves_cannot_go_into_the_model(scenes, tmp_path):
    with pytest.raises(soundscene.UsageError, match="--curves somewhere else"):
        soundscene.train(scenes, tmp_path / "model", curves=tmp_path / "model" / "curves")
