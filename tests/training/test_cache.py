import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import soundscene
from soundscene.cache import Cache
from soundscene.examples import Feature, prepare, read_features
from soundscene.features import inputs
from soundscene.training import prepare_features

FEATURES = [Feature(soundscene.load_system("compact").front_end.input)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SOUNDSCENE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def made(monkeypatch):
    """Every plane that gets computed."""
    planes, make = [], inputs.mel_powers

    def watched(window, asked, *others):
        planes.extend(asked := list(asked))
        return make(window, asked, *others)

    monkeypatch.setattr(inputs, "mel_powers", watched)
    return planes


def read_all(clips, seconds=1.5):
    examples = prepare(clips, seconds, FEATURES)
    return np.array([read_features(Cache(), example, FEATURES) for example in examples])


def entries(folder):
    return sorted(folder.rglob("*.entry"))


def test_entries_follow_the_content_and_the_span_and_not_the_name(scenes, folder, made, tmp_path):
    clip, other = soundscene.load_dataset(scenes).clips[:2]
    copy = clip._replace(path=str(shutil.copy(clip.path, tmp_path / "copy.wav")))
    first = read_all([clip])
    np.testing.assert_array_equal(read_all([copy]), first)
    assert len(made) == 2
    np.testing.assert_array_equal(read_all([clip._replace(start=0.5)]), first[1:])
    shutil.copy(other.path, copy.path)
    np.testing.assert_array_equal(read_all([copy]), read_all([other]))
    assert len(made) == 4


def test_systems_share_their_inputs(scenes, folder, made):
    clips = soundscene.load_dataset(scenes).clips[:2]
    for names in (["mars-ensemble"], ["mars-type2-lr", "mars-type1-mono"]):
        prepare_features(clips, [soundscene.load_system(name) for name in names])
    assert len(made) == 2 * len(["mono", "left", "right", "mid", "side"])
    assert len(entries(folder)) == 2 * len(["its windows", "mono", "left, right", "mid, side"])


@pytest.mark.parametrize("damage", ["empty", "cut", "flip", "swap"])
def test_a_damaged_entry_is_made_again(scenes, folder, damage):
    clips = soundscene.load_dataset(scenes).clips[:3]
    expected = read_all(clips)
    contents = [path.read_bytes() for path in entries(folder)]
    for index, path in enumerate(entries(folder)):
        content = contents[index]
        flipped = content[:5] + bytes([content[5] ^ 1]) + content[6:]
        forms = {"empty": b"", "cut": content[:-12], "flip": flipped, "swap": contents[index - 1]}
        path.write_bytes(forms[damage])
    np.testing.assert_array_equal(read_all(clips), expected)
    assert [path.read_bytes() for path in entries(folder)] == contents


def test_a_cache_that_cannot_be_written_changes_nothing(scenes, folder, monkeypatch, caplog):
    clips = soundscene.load_dataset(scenes).clips[:3]
    expected = read_all(clips)
    (folder / "a-file").touch()
    monkeypatch.setenv("SOUNDSCENE_CACHE", str(folder / "a-file" / "cache"))
    np.testing.assert_array_equal(read_all(clips), expected)
    assert caplog.text.count("Cannot write to the feature cache") == 1


def test_the_limit_drops_what_was_used_longest_ago(scenes, folder, monkeypatch, made):
    clips = soundscene.load_dataset(scenes).clips[:4]
    read_all(clips)
    for path in entries(folder):
        os.utime(path, (0, 0))
    read_all(clips[:1])
    limit = 0.3 * sum(path.stat().st_size for path in entries(folder))
    monkeypatch.setenv("SOUNDSCENE_CACHE_GB", str(limit / 1e9))
    Cache().trim()
    assert sum(path.stat().st_size for path in entries(folder)) <= limit
    made.clear()
    read_all(clips[:1])
    assert not made


@pytest.mark.slow
def test_two_runs_on_one_cache_that_each_empty_it(scenes, folder, tmp_path):
    command = [sys.executable, "-m", "soundscene", "train", scenes, "--epochs=2", "--threads=1"]
    environment = {**os.environ, "SOUNDSCENE_CACHE_GB": "0"}
    runs = [subprocess.Popen([*command, "--out", tmp_path / n], env=environment) for n in "ab"]
    assert [run.wait(300) for run in runs] == [0, 0]
    alone = soundscene.train(scenes, tmp_path / "c", epochs=2, threads=1)
    for name in "ab":
        assert soundscene.load(tmp_path / name).files[0]["weights"] == alone.files[0]["weights"]
