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
from soundscene.audio import cut_windows, open_audio
from soundscene.timeline import Listener, listen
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
def test_a_file_an_array_and_blocks_of_any_size_give_the_same_scores_and_segments(
    model, walk, tmp_path_factory, frames, rate, channels, hop, cuts
):
    samples = walk[:channels, 120_000 : 120_000 + frames]
    path = tmp_path_factory.getbasetemp() / "same.wav"
    path.write_bytes(encoded(samples, rate=rate))
    listener = Listener(model, rate, hop=hop, remember=True)
    moments = [m for block in np.split(samples, sorted(cuts), 1) for m in listener.push(block)]
    heard = [(m.start, m.end, list(m.scores.values())) for m in moments + listener.finish()]

    for source, sample_rate in (path, None), (samples, rate):
        with open_audio(source, sample_rate=sample_rate) as recording:
            scored = model.score_windows(cut_windows(recording, model.window_seconds, hop))
            assert [(w.start, w.end, w.scores.tolist()) for w in scored] == heard
        timeline = model.timeline(source, sample_rate=sample_rate, hop=hop)
        assert timeline.segments == listener.timeline().segments


def test_threads_do_not_change_the_timeline(model, walk):
    two = soundscene.load(model, threads=2).timeline(walk, sample_rate=SAMPLE_RATE)
    assert two == model.timeline(walk, sample_rate=SAMPLE_RATE)


def test_a_live_scene_outlasts_a_passing_sound_unless_smoothing_is_off(model, walk):
    forest, rain = walk[:, : 8 * SAMPLE_RATE], walk[:, -4 * SAMPLE_RATE : -2 * SAMPLE_RATE]
    samples = np.concatenate([forest, rain, forest], axis=1)

    def heard(scene_seconds):
        return labels(
            Listener(model, SAMPLE_RATE, hop=2, scene_seconds=scene_seconds).push(samples)
        )

    assert heard(0) == ["forest", "rain", "forest"]
    assert heard(60) == ["forest"]


def test_a_live_confidence_is_smoothed_as_its_label_is(model, walk):
    forest, rain = walk[:, : 8 * SAMPLE_RATE], walk[:, -4 * SAMPLE_RATE : -2 * SAMPLE_RATE]
    samples = np.concatenate([forest, rain], axis=1)
    *_, last = moments = Listener(model, SAMPLE_RATE, hop=2).push(samples)
    assert (last.label, last.scores["forest"] < 0.2) == ("forest", True)
    assert last.confidence == pytest.approx(np.mean([m.scores["forest"] for m in moments]))
    assert last.confidence > 0.5
    for moment in Listener(model, SAMPLE_RATE, hop=1, scene_seconds=0).push(samples):
        assert moment.confidence == pytest.approx(max(moment.scores.values()))


def test_a_new_scenes_confidence_does_not_count_the_scenes_before_it(model, walk):
    *_, last = moments = Listener(model, SAMPLE_RATE, hop=2).push(walk)
    assert last.confidence == pytest.approx(np.mean([m.scores["rain"] for m in moments[-5:]]))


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
    listener = Listener(model, SAMPLE_RATE, hop=1)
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
    monkeypatch.setattr("soundscene.timeline.inputs.STALL_SECONDS", 0.01)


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
