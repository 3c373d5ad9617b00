"""Results as DataFrames, and in Jupyter."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import soundscene

MARKUP = "<img src=x onerror=alert(1)>"


def test_predictions(model, scenes):
    files = ["gone.wav", str(scenes / "audio" / "rain-7-0.wav")]
    frame = soundscene.to_frame(model.predict_many(files))
    scores = ["score:forest", "score:rain", "score:street"]
    assert list(frame) == ["file", "label", "confidence", "status", "error", "warning", *scores]
    assert frame["file"].tolist() == files
    assert frame["status"][0] == "failed"
    assert frame[scores].sum(axis=1).tolist() == pytest.approx([0, 1])
    assert model.predict(files[1]).to_frame()["score:rain"][0] == frame["score:rain"][1]
    with pytest.raises(soundscene.UsageError, match="not a str"):
        soundscene.to_frame(files)


def test_pandas_itself_finds_no_private_column(model):
    silent = list(model.predict_many([np.zeros(32_000)], sample_rate=16_000))
    assert list(silent[0].forced_scores) == model.classes
    assert [name for name in pd.DataFrame(silent) if "scores" in name] == ["scores"]


def test_a_timeline_and_an_evaluation(model, scenes):
    timeline = model.timeline(scenes / "audio" / "rain-7-0.wav")
    frame = timeline.to_frame()
    assert frame[["start", "end", "label"]].values.tolist() == [[0, 2, "rain"]]
    assert soundscene.to_frame([timeline, timeline]).shape == (2, len(frame.columns))
    evaluation = soundscene.evaluate(model, scenes)
    recalls = evaluation.to_frame().groupby("true_label")["correct"].mean()
    assert recalls.to_dict() == evaluation.by_class


def test_jupyter_shows_names_as_text(model, scenes):
    marked, clip = model.changed(classes=("forest", MARKUP, "street")), "audio/rain-7-0.wav"
    evaluation = soundscene.evaluate(model, scenes, relabel={"rain": MARKUP})
    for result in marked.predict(scenes / clip), marked.timeline(scenes / clip), evaluation:
        assert "<img" not in (html := result._repr_html_())
        assert "<td>&lt;img src=x" in html


def test_pandas_is_imported_only_for_a_frame(model, scenes):
    code = """if True:
        import sys, soundscene
        evaluation = soundscene.evaluate(*sys.argv[1:], threads=1)
        evaluation._repr_html_()
        assert "pandas" not in sys.modules
        sys.modules["pandas"] = None
        evaluation.to_frame()"""
    command = [sys.executable, "-c", code, model.folder, scenes]
    assert (
        "UsageError: A DataFrame needs"
        in subprocess.run(command, capture_output=True, text=True).stderr
    )
