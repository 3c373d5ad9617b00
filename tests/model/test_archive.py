import pickle
import shutil
import zipfile

import pytest

import soundscene


def zipped(folder, out, *prefixes, change=lambda name, content: content):
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/model/._model.json", "")
        for prefix in prefixes:
            for file in folder.iterdir():
                if content := change(file.name, file.read_bytes()):
                    archive.writestr(prefix + file.name, content)
    return out


@pytest.mark.parametrize("prefix", ["", "model/", "runs\\model\\"])
def test_a_zipped_model_is_the_same_model(prefix, model, scenes, tmp_path):
    opened = soundscene.load(zipped(model.folder, tmp_path / "model.ZIP", prefix), threads=1)
    clip = scenes / "audio" / "rain-7-0.wav"
    assert opened.predict(clip) == model.predict(clip)
    assert opened.provenance == model.provenance
    assert pickle.loads(pickle.dumps(opened)).identity == model.identity
    assert [path.name for path in tmp_path.iterdir()] == ["model.ZIP"]


def test_a_bad_archive_is_explained(model, tmp_path):
    def refused(cause, *prefixes, **options):
        with pytest.raises(soundscene.ModelError, match=cause):
            soundscene.load(zipped(model.folder, tmp_path / "bad.zip", *prefixes, **options))

    refused(r"holds no model\.json")
    refused("holds 2 models", "a/", "b/")
    refused(r"lacks 1-compact\.onnx", "", change=lambda name, old: old * (".onnx" not in name))
    refused("not the file that was saved", "", change=lambda name, old: old + b" ")
    whole = shutil.make_archive(tmp_path / "whole", "zip", model.folder)
    with open(whole, "r+b") as file:
        file.truncate(5000)
    with pytest.raises(soundscene.ModelError, match="Cannot unzip"):
        soundscene.load(whole)
