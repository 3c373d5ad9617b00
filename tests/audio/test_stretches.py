"""Spans that are decoded side by side give what one pass gives."""

import os

import numpy as np
import pytest
import soundfile
from xxhash import xxh3_64_intdigest

import soundscene
from soundscene.audio import Scan, map_recordings, open_audio, recording, stretches
from soundscene.errors import UsageError
from soundscene.parallel import ONE_CORE, Workers, stop_processes

RATE = 11_025


def written(path, seconds=310.3):
    levels = np.repeat([0.3, 0.02, 0.1], 1 + int(seconds * RATE) // 3)[: int(seconds * RATE), None]
    soundfile.write(path, levels * np.random.default_rng(0).uniform(-1, 1, (len(levels), 2)), RATE)
    return path


def described(_, stretch):
    windows = filter(None, [stretch.before, *stretch.windows])
    return [(w.start, w.end, xxh3_64_intdigest(w.samples.tobytes())) for w in windows]


def scanned(path, workers, hop):
    with open_audio(path) as opened:
        found = list(Scan(described, 10, hop)(opened, path, workers))
        return found, opened.frames, opened.warning, opened.has_gaps


@pytest.fixture
def starts(monkeypatch):
    """The frame at which each reading began."""
    starts, blocks = [], recording.Recording.blocks
    monkeypatch.setattr(
        recording.Recording,
        "blocks",
        lambda r, at=0, stop=None: starts.append(at) or blocks(r, at, stop),
    )
    stop_processes()
    return starts


@pytest.mark.parametrize("hop", [3.3, 10, 25])
@pytest.mark.parametrize("ending", ["wav", "flac", "aiff"])
def test_spans_equal_one_pass(tmp_path, starts, ending, hop):
    path = written(tmp_path / f"long.{ending}")
    in_spans = scanned(path, Workers(2), hop)
    assert len(starts) == len(set(starts)) > 3
    assert in_spans == scanned(path, ONE_CORE, hop)


@pytest.mark.parametrize("ending", ["wav", "flac"])
@pytest.mark.parametrize("share", [0.05, 0.6, 0.99])
@pytest.mark.parametrize("fault", ["hole", "cut", "piece removed"])
def test_damaged_files_too(tmp_path, ending, share, fault):
    content = bytearray((path := written(tmp_path / f"long.{ending}")).read_bytes())
    at = int(share * len(content))
    content[at : None if fault == "cut" else at + 30_000] = bytes(30_000 * (fault == "hole"))
    path.write_bytes(content)
    in_spans = scanned(path, Workers(2), 5)
    assert in_spans == scanned(path, ONE_CORE, 5)
    assert in_spans[2] or (ending, fault) == ("wav", "hole")


@pytest.mark.parametrize("hop", [0, float("nan")])
def test_a_bad_hop_is_refused_for_a_long_file_too(tmp_path, hop):
    with pytest.raises(UsageError, match="hop must be"):
        scanned(written(tmp_path / "long.wav", 125), Workers(2), hop)


def test_a_lossy_file_is_read_in_one_pass(tmp_path, starts):
    scanned(written(tmp_path / "long.mp3", 130), Workers(2), 5)
    assert starts == [0]


def test_only_a_file_that_would_hold_up_the_rest_gets_every_core(tmp_path, monkeypatch):
    monkeypatch.setattr(stretches, "SMALLEST_SPLIT_BYTES", 0)
    short, long = written(tmp_path / "short.wav", 1), written(tmp_path / "long.wav")

    def cores(files):
        return list(map_recordings(lambda workers, _: workers.cores, files, Workers(2)))

    assert cores([short, short, long, short, short]) == [1, 1, 2, 1, 1]
    assert set(cores([long] * 20)) == {1}


def test_processes_give_the_results_of_one_core(model_folder, tmp_path):
    path, files = written(tmp_path / "long.flac", 125), [written(tmp_path / "a.wav", 2), "gone"] * 3
    one, two = (soundscene.load(model_folder, threads=threads) for threads in (1, 2))
    two.workers.expect(60)
    assert os.getpid() not in set(two.workers.map(lambda _: (two, os.getpid())[1], "ab"))
    ours, theirs = (model.timeline(path, detail=True) for model in (two, one))
    assert ours.segments == theirs.segments
    assert np.array_equal(ours.levels, theirs.levels)
    assert np.array_equal(ours.detail.picture.shades, theirs.detail.picture.shades)
    assert np.array_equal(two.embed(path).vectors, one.embed(path).vectors)
    assert list(two.predict_many(files)) == list(one.predict_many(files))
    stop_processes()
