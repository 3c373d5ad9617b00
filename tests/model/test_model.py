import json
import pickle
import shutil

import numpy as np
import pytest
import soundfile
import torch
from safetensors.torch import load as load_tensors

import soundscene
from soundscene.audio import cut_windows, open_audio, write_wav
from soundscene.features import make_inputs
from soundscene.training.networks import build_network
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise


def scores(prediction):
    return np.array(list(prediction.scores.values()))


def heard(model, samples):
    return model.predict(samples, sample_rate=SAMPLE_RATE)


def test_every_way_to_a_score_agrees(model, model_folder, scenes, cli):
    paths = sorted((scenes / "audio").glob("*-7-*.wav"))
    system = soundscene.load_system("compact")
    network = build_network(system, 3).eval()
    weights = load_tensors(model.files[0]["weights"])
    network.load_state_dict({k: v for k, v in weights.items() if not k.startswith("memory.")})
    planes = []
    for path in paths:
        with open_audio(path) as recording:
            [made] = make_inputs(next(cut_windows(recording, 2)), [system.front_end.input])
        planes.append(made[system.front_end.input])
    with torch.no_grad():
        logits, embeddings = network(torch.from_numpy(np.array(planes)))
    calibration, novelty = (
        model.spec.calibration,
        model.familiarities[0].novelty(embeddings.numpy()),
    )
    doubt = 1 + calibration.doubt * torch.from_numpy(novelty - calibration.usual_novelty).relu()
    expected = torch.softmax(logits / (calibration.temperature * doubt[:, None]), dim=1).numpy()

    lines = cli("predict", model_folder, *paths, "--format", "jsonl").stdout.splitlines()
    two_threads = soundscene.load(model_folder, threads=2)
    arrays = [soundfile.read(path, dtype="int16")[0].T for path in paths]
    for ways in (
        [list(json.loads(line)["scores"].values()) for line in lines],
        [scores(model.predict(path)) for path in paths],
        [scores(two_threads.predict(path)) for path in paths],
        [scores(prediction) for prediction in two_threads.predict_many(paths)],
        [scores(heard(model, samples)) for samples in arrays],
    ):
        np.testing.assert_allclose(ways, expected, atol=1e-4)


def test_a_long_recording_is_heard_to_its_end_and_each_second_counts_once(model):
    forest, street = synthesise("forest", 9, 0, 3), synthesise("street", 9, 0, 2)
    joined = np.concatenate([forest, street], axis=1)
    windows = [joined[:, a * SAMPLE_RATE : (a + 2) * SAMPLE_RATE] for a in (0, 2, 3)]
    expected = np.average([scores(heard(model, w)) for w in windows], axis=0, weights=[2, 2, 1])
    np.testing.assert_allclose(scores(heard(model, joined)), expected, atol=1e-6)


def test_one_sample_more_than_a_window_changes_nothing(model):
    samples = synthesise("rain", 9, 0, 3)[:, : 2 * SAMPLE_RATE + 1]
    assert heard(model, samples).scores == heard(model, samples[:, :-1]).scores


def test_silent_windows_do_not_vote(model):
    sound = synthesise("rain", 9, 0, 2)
    padded = np.pad(sound, [(0, 0), (4 * SAMPLE_RATE, 6 * SAMPLE_RATE)])
    assert heard(model, padded).scores == pytest.approx(heard(model, sound).scores)


def test_silence_is_never_a_scene(model):
    prediction = heard(model, np.zeros(5 * SAMPLE_RATE))
    assert (prediction.status, prediction.label, prediction.scores) == ("silent", None, {})


def test_an_inverted_channel_is_not_silence(model):
    mono = synthesise("street", 9, 0, 2)[0]
    np.testing.assert_allclose(
        scores(heard(model, np.stack([mono, -mono]))), scores(heard(model, mono)), atol=1e-4
    )


def test_a_tone_is_unfamiliar_but_has_a_nearest_class(model):
    prediction = heard(model, 0.3 * np.sin(np.arange(2 * SAMPLE_RATE) * 0.4))
    assert prediction.status == "unfamiliar"
    assert prediction.label in model.classes


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.ones(SAMPLE_RATE), None, "rate"),
        (np.full(SAMPLE_RATE, np.nan), SAMPLE_RATE, "finite"),
        (np.arange(100) / 100, SAMPLE_RATE, "too short"),
    ],
)
def test_a_bad_array_gets_one_clear_line(model, samples, rate, message):
    with pytest.raises(soundscene.SoundsceneError, match=message) as caught:
        model.predict(samples, sample_rate=rate)
    assert "\n" not in str(caught.value)


def test_a_bad_file_fails_alone_and_the_order_is_kept(model_folder, tmp_path):
    paths = [tmp_path / f"{number}.wav" for number in range(12)]
    for number, path in enumerate(paths):
        if number % 5:
            scene = "forest" if number % 2 else "street"
            write_wav(path, synthesise(scene, 0, 0, 13 - number), SAMPLE_RATE)
    predictions = list(soundscene.load(model_folder, threads=2).predict_many(paths))
    assert [p.file for p in predictions] == list(map(str, paths))
    expected = [None if n % 5 == 0 else "forest" if n % 2 else "street" for n in range(12)]
    assert [p.label for p in predictions] == expected
    assert [p.status == "failed" and bool(p.error) for p in predictions] == [
        not e for e in expected
    ]


def test_another_process_never_runs_a_replaced_model(model_folder, tmp_path):
    model = soundscene.load(shutil.copytree(model_folder, tmp_path / "model"))
    sent = pickle.dumps(model)
    model.changed(calibration=None).save(model.folder, overwrite=True)
    with pytest.raises(soundscene.UsageError, match="was replaced"):
        pickle.loads(sent)
