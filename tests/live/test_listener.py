import io
import json
import os
import pty
import signal
import subprocess
import sys
import threading
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import soundscene
from soundscene import AudioError, SoundsceneError, UsageError
from soundscene.audio import resample
from soundscene.live import Listener, listen
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise_walk

ROUTE = [("forest", 10), ("street", 10), ("rain", 10)]


@pytest.fixture(scope="module")
def walk():
    """int16 (2, frames), so that a WAV file holds exactly the same."""
    return (synthesise_walk(ROUTE, 0) * 32768).astype(np.int16)


def encoded(samples, format="WAV", rate=SAMPLE_RATE):
    content = io.BytesIO()
    soundfile.write(content, samples.T, rate, format=format)
    return content.getvalue()


def labels(moments):
    return [label for label, _ in groupby(moment.label for moment in moments)]


def test_a_walk_is_divided_where_its_scenes_change(model, walk):
    timeline = model.timeline(walk, sample_rate=SAMPLE_RATE)
    assert [segment.label for segment in timeline] == ["forest", "street", "rain"]
    assert [segment.start for segment in timeline] == pytest.approx([0, 10, 20], abs=1.6)
    assert (len(timeline), timeline[-1].end, timeline.file) == (3, 30, None)


@settings(max_examples=15)
@given(
    frames=st.integers(12_000, 100_000),
    rate=st.sampled_from([16_000, 22_050]),
    channels=st.sampled_from([1, 2]),
    hop=st.floats(0.4, 2),
    cuts=st.lists(st.integers(0, 100_000) | st.integers(0, 5), max_size=30),
)
def test_a_file_an_array_and_blocks_of_any_size_give_the_same_moments_and_segments(
    model, walk, tmp_path_factory, frames, rate, channels, hop, cuts
):
    samples = walk[:channels, 120_000 : 120_000 + frames]
    path = tmp_path_factory.getbasetemp() / "same.wav"
    path.write_bytes(encoded(samples, rate=rate))
    listener = Listener(model, rate, hop=hop, remember=True)
    moments = [m for block in np.split(samples, sorted(cuts), 1) for m in listener.push(block)]
    at_once = Listener(model, rate, hop=hop)
    assert moments + listener.finish() == at_once.push(samples) + at_once.finish()

    for source, sample_rate in (path, None), (samples, rate):
        timeline = model.timeline(source, sample_rate=sample_rate, hop=hop)
        assert timeline.segments == listener.timeline().segments


def test_threads_do_not_change_the_timeline(model, walk):
    two = soundscene.load(model, threads=2).timeline(walk, sample_rate=SAMPLE_RATE)
    assert two == model.timeline(walk, sample_rate=SAMPLE_RATE)


@pytest.fixture(params=["model", "pretrained"])
def long_model(request):
    """One whose own windows are far longer than those of live audio."""
    return request.getfixturevalue(request.param).changed(window_seconds=10.0)


def test_answers_come_each_second_and_follow_a_new_scene_soon(long_model, walk):
    moments = Listener(long_model, SAMPLE_RATE).push(walk)
    assert [(m.start, m.end) for m in moments] == [(end - 2, end) for end in range(2, 31)]
    assert labels(moments) == ["forest", "street", "rain"]
    assert [m.label for m in moments if m.end in (2, 17, 27)] == ["forest", "street", "rain"]
    assert all(m.confidence == m.scores[m.label] for m in moments)


def test_each_sample_is_scored_twice_at_most(model, walk, monkeypatch):
    model, seconds = model.changed(window_seconds=10.0), []
    score = model.score_window
    monkeypatch.setattr(
        model, "score_window", lambda w, *a: seconds.append(w.end - w.start) or score(w, *a)
    )
    Listener(model, SAMPLE_RATE).push(walk)
    assert 30 <= sum(seconds) <= 2 * 30


def test_a_long_hop_skips_no_sound(model, walk):
    moments = Listener(model.changed(window_seconds=10.0), SAMPLE_RATE, hop=5).push(walk)
    assert [(m.start, m.end) for m in moments] == [(at, at + 5) for at in range(0, 30, 5)]


@pytest.mark.parametrize("hop", [None, 1])
def test_the_remembered_timeline_is_of_the_models_own_windows(model, walk, hop):
    model = model.changed(window_seconds=10.0)
    listener = Listener(model, SAMPLE_RATE, hop=hop, remember=True)
    assert listener.push(walk[:, : 3 * SAMPLE_RATE])
    with pytest.raises(UsageError, match="a first window"):
        listener.timeline()
    listener.push(walk[:, 3 * SAMPLE_RATE :])
    listener.finish()
    expected = model.timeline(walk, sample_rate=SAMPLE_RATE, hop=hop)
    assert listener.timeline().segments == expected.segments


def test_without_smoothing_a_moment_has_the_scores_of_its_window(model, walk):
    for moment in Listener(model, SAMPLE_RATE, scene_seconds=0).push(walk)[::3]:
        window = walk[:, round(moment.start * SAMPLE_RATE) : round(moment.end * SAMPLE_RATE)]
        alone = model.predict(window, sample_rate=SAMPLE_RATE)
        assert (moment.label, moment.status) == (alone.label, alone.status)
        assert moment.scores == pytest.approx(alone.scores, abs=1e-5)


def test_known_scenes_are_ok_and_beeps_silence_and_a_low_rate_are_not(model, walk):
    def statuses(samples, rate=SAMPLE_RATE):
        return [moment.status for moment in Listener(model, rate).push(samples)]

    forest, steps = walk[0, : 6 * SAMPLE_RATE] / 32768, np.arange(8 * SAMPLE_RATE)
    beeps = 0.5 * np.sin(0.7 * steps) * (steps % 4000 < 2000) + np.resize(forest, len(steps)) / 100
    heard = statuses(np.concatenate([forest, beeps, 0 * forest, forest]))
    assert [status for status, _ in groupby(heard)][:3] == ["ok", "unfamiliar", "silent"]
    assert heard[-1] == "ok"
    low = resample(forest.astype(np.float32), SAMPLE_RATE, 8000)
    assert set(statuses(low, 8000)) == {"unfamiliar"}


def test_a_picked_channel_of_a_pipe(model, walk):
    tracks = walk[0].reshape(3, -1)
    assert labels(listen(model, io.BytesIO(encoded(tracks)))) == ["forest"]
    assert labels(listen(model, io.BytesIO(encoded(tracks)), channel=3)) == ["rain"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hop": 0}, "hop must be"),
        ({"hop": 2.5}, "this model's window, 2 s"),
        ({"hop": float("nan")}, "hop must be"),
        ({"scene_seconds": -1}, "0 s or more"),
        ({"start": "noon"}, "not a date and time"),
        ({"timezone": "Mars/Olympus"}, "no time zone"),
    ],
)
def test_wrong_settings_are_named(model, walk, options, message):
    with pytest.raises(UsageError, match=message):
        model.timeline(walk, sample_rate=SAMPLE_RATE, **options)


def test_a_stream_that_is_too_short_or_changes_its_channels_is_refused(model, walk):
    listener = Listener(model, SAMPLE_RATE)
    assert listener.push(walk[:, :1600]) == []
    with pytest.raises(AudioError, match="had 2 channels"):
        listener.push(walk[0])
    with pytest.raises(AudioError, match=r"lasts only 0\.10 s"):
        listener.finish()


class Trickle(io.BytesIO):
    """A pipe, whose reads may end in the middle of a sample."""

    def read1(self, size):
        return super().read1(min(size, 4999))


@pytest.mark.parametrize("format", ["WAV", "FLAC", "raw"])
def test_a_pipe_gives_the_moments_of_its_samples(model, walk, format):
    samples = walk[:, 100_000:230_000]
    if format == "raw":
        moments = listen(model, Trickle(samples.T.tobytes()), sample_rate=SAMPLE_RATE, channels=2)
    else:
        moments = listen(model, Trickle(encoded(samples, format)))
    listener = Listener(model, SAMPLE_RATE)
    assert list(moments) == listener.push(samples) + listener.finish()


@pytest.mark.parametrize("content", [b"", b"not audio" * 500])
def test_a_pipe_without_audio_says_how_to_send_raw_samples(model, content):
    with pytest.raises(AudioError, match="--rate and --channels"):
        list(listen(model, io.BytesIO(content)))


def started(model_folder, **streams):
    command = [sys.executable, "-m", "soundscene", "listen", model_folder, "--input", "-"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **streams)


def test_the_command_answers_while_its_input_is_open_and_ends_quietly(model_folder, walk):
    with started(model_folder, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        process.stdin.write(encoded(walk)[: round(2.5 * 4 * SAMPLE_RATE)])
        process.stdin.flush()
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        messages = process.stderr.read().decode()
        watchdog.cancel()
    assert (first["start"], first["end"], first["label"]) == (0, 2, "forest")
    assert process.returncode in (0, 130)
    assert messages.splitlines() == ["Standard input: listening. The first answer takes 2 s."]


def test_a_terminal_gets_a_display_in_which_names_stay_text(model, walk, tmp_path):
    model.changed(classes=("[bold]x[/]\x1b[2J", "rain", "street")).save(tmp_path / "model")
    screen, terminal = pty.openpty()
    with started(
        tmp_path / "model", stdout=terminal, env={**os.environ, "TERM": "xterm"}
    ) as process:
        process.communicate(encoded(walk[:, : 2 * SAMPLE_RATE]), timeout=60)
    shown = os.read(screen, 2**16).decode(errors="replace")
    os.close(screen), os.close(terminal)
    assert r"[bold]x[/]\x1b[2J" in shown
    assert "dBFS" in shown


@pytest.fixture
def microphones(monkeypatch, walk):
    """Stands in for sounddevice: device 1 plays the walk."""
    devices = [
        {"name": "Speaker", "max_input_channels": 0},
        {"name": "USB", "max_input_channels": 4, "default_samplerate": 16000.0},
    ]

    def query_devices(device=None, kind=None):
        if kind and device not in (None, 1):
            raise ValueError(f"No input device matching {device!r}")
        return devices[1] if kind else devices

    def input_stream(*, samplerate, channels, blocksize, callback, **_):
        assert (samplerate, channels) == (SAMPLE_RATE, 2)
        reused = np.empty((blocksize, 2), np.float32)
        for block in walk.T.reshape(-1, blocksize, 2):
            reused[:] = block / 32768
            callback(reused, blocksize, None, SimpleNamespace(input_overflow=False))
        return io.BytesIO()

    module = SimpleNamespace(
        query_devices=query_devices, InputStream=input_stream, PortAudioError=RuntimeError
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    monkeypatch.setattr("soundscene.audio.microphone.STALL_SECONDS", 0.01)


def test_a_microphone_is_followed_until_it_stops(model, microphones):
    moments = []
    with pytest.raises(AudioError, match="USB has stopped"):
        moments.extend(listen(model, "1"))
    assert labels(moments) == ["forest", "street", "rain"]


def test_an_unknown_microphone_gets_a_list_of_the_known(model, microphones):
    with pytest.raises(SoundsceneError, match=r"Choose an --input from: 1 \(USB\)\.$"):
        next(listen(model, "Zoom"))


def test_without_sounddevice_the_extra_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(UsageError, match=r"soundscene\[listen\]"):
        next(listen(model))
