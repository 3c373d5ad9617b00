import numpy as np
import pytest

from soundscene.audio import write_wav
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise


@pytest.mark.parametrize(("name", "width"), [("model", 32), ("pretrained", 444)])
def test_a_row_for_each_window_of_each_file(name, width, request, tmp_path, cli):
    model = request.getfixturevalue(name)
    parts = [
        synthesise("rain", 30, 0, 2),
        np.zeros((2, 2 * SAMPLE_RATE)),
        synthesise("forest", 30, 0, 3),
    ]
    write_wav(tmp_path / "a.wav", np.hstack(parts).astype(np.float32), SAMPLE_RATE)
    write_wav(tmp_path / "é.wav", synthesise("rain", 31, 0, 2), SAMPLE_RATE)
    (tmp_path / "broken.wav").write_text("no audio")
    result = cli("embed", model.folder, ".", "--out", "out.npz", cwd=tmp_path, status=1)
    assert "broken.wav" in result.stderr

    archive = np.load(tmp_path / "out.npz")
    assert archive["file"].tolist() == ["a.wav"] * 4 + ["é.wav"]
    assert archive["start"].tolist() == [0, 2, 4, 5, 0]
    assert archive["end"].tolist() == [2, 4, 6, 7, 2]
    assert archive["silent"].tolist() == [False, True, False, False, False]
    vectors = archive["vectors"]
    assert vectors.shape == (5, width)
    np.testing.assert_allclose(vectors[:4], model.embed(tmp_path / "a.wav"), atol=1e-5)
    rain, _, forest, _, other_rain = vectors
    assert np.linalg.norm(rain - other_rain) < np.linalg.norm(rain - forest)
    assert model.embed(tmp_path / "a.wav", hop=1).start.tolist() == [0, 1, 2, 3, 4, 5]


def test_nothing_is_replaced_unasked(model_folder, scenes, tmp_path, cli):
    (out := tmp_path / "out.npz").write_text("mine")
    arguments = ["embed", model_folder, scenes / "audio" / "rain-0-0.wav", "--out"]
    assert "--overwrite" in cli(*arguments, out, status=2).stderr
    assert "must end in .npz" in cli(*arguments, tmp_path / "walk.wav", status=2).stderr
    assert out.read_text() == "mine"
