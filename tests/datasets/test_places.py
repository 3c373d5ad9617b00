"""Pieces of one recording are one place, and files from different places stay apart."""

import csv
import random
from collections import defaultdict

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from soundscene.datasets import edges, load_dataset, overlaps

RATE = 16_000


def groups(data):
    found = defaultdict(set)
    for clip in load_dataset(data).clips:
        found[clip.place].add(clip.name)
    return sorted(map(sorted, found.values()))


def rumble(seed, seconds):
    """Noise that falls with frequency, as outdoor sound does."""
    noise = np.random.default_rng(seed).normal(size=round((seconds + 1) * RATE))
    sound = lfilter([1], np.poly([0.98, 0.9, 0.6]), noise)[RATE:]
    return 0.05 * sound / sound.std()


@pytest.fixture
def save(write):
    def save(name, samples, rate=RATE):
        soundfile.write(write(name), samples, rate, "PCM_24")
        return name

    return save


@pytest.mark.parametrize(
    "recordings",
    [
        ["park/a001_000 park/a001_001", "park/a002_000", "bus/b007_004 bus/b007_009"],
        ["park/x_0_10 park/x_30_40 bus/x_50_60", "bus/y_0_10 bus/y_10_14"],
        ["park/walk-part1 bus/walk-part2", "bus/ride.chunk_0 bus/ride.chunk_1"],
        ["home/kitchen_0 home/kitchen_1", "home/hall_0 home/hall_1", "bus/bus_0", "bus/bus_1"],
        ["park/park_1_0 park/park_1_1", "park/park_2_0 park/park_2_1"],
        ["park/rec1_0 park/rec1_1", "park/rec2_0", "bus/rec1_0 bus/rec1_1", "bus/rec2_0"],
        ["park/a1_0_16k park/a1_1_16k", "park/a2_0_16k"],
        ["train/park/a1_0 test/park/a1_1", "train/park/a2_0"],
        ["park/20240501_100000_1 park/20240501_100000_2", "park/20240502_100000_1"],
    ],
)
def test_names_of_pieces(write, tmp_path, recordings):
    expected = [sorted(f"{name}.wav" for name in names.split()) for names in recordings]
    for name in (name for names in expected for name in names):
        write(name)
    assert groups(tmp_path) == sorted(expected)


@pytest.mark.parametrize(
    "pattern",
    [
        "clip_{all:03}",
        "clip_{own:03}",
        "{label}_{own}",
        "class{kind}_{own}",
        "{own}",
        "audio_segment_{all}",
        "ZOOM{all:04}",
        "ZOOM{all:04}_Tr1",
        "clip_{own}_16k",
        "{half:03}_site{day}",
        "DR0000_{all:04}",
        "New Recording ({own})",
        "{device}_{half}",
        "2024050{day}_{all:03}",
        "2405{kind}{day}_{own:04}",
        "2024-0{day}-1{own}",
        "2024-05-0{day} 1{own}.00.00",
        "batch{day}_{all}",
    ],
)
def test_counted_files_from_different_places_stay_apart(save, tmp_path, pattern):
    for n in range(20):
        kind, own = divmod(n, 10)
        label, device = ("park", "bus")[kind], ("phone", "zoom")[own % 2]
        numbers = {"all": n, "own": own, "half": own // 2, "kind": kind, "day": 1 + own % 2}
        name = pattern.format(label=label, device=device, **numbers)
        save(f"{label}/{name}.wav", rumble(n, 0.5))
    assert len(groups(tmp_path)) == 20


def test_a_recordings_name_is_its_identifier_in_other_datasets(write, tmp_path):
    for name in ("may/park/a001_000", "may/park/a002_000", "june/park/A001_7", "june/park/a3_1"):
        write(f"{name}.wav")
    table = write("list.csv", "file,label,identifier\nx.wav,park,a001\n")
    sources = (tmp_path / "may", tmp_path / "june", table)
    assert len({load_dataset(source).clips[0].place for source in sources}) == 1


def test_clock_times_join_a_recorders_files_but_not_those_of_another_site(save, tmp_path):
    times = [["095950", "100000", "100015"], ["103000"]]
    expected = [
        [save(f"{site}/20240501_{time}.WAV", rumble([n, int(time)], 10)) for time in run]
        for n, site in enumerate(["park/north", "park/south", "street"])
        for run in times
    ]
    assert groups(tmp_path) == sorted(expected)


@pytest.mark.parametrize(
    ("names", "places"),
    [
        (["5000.240501100000", "5000.240501100040"], 1),
        (["20240501T100000+0200", "20240501T080040Z", "20240501T120000"], 2),
        (["2024-05-01 at 12.59.50 PM", "2024-05-01 at 1.00.30 PM"], 1),
        (["2024-05-01-north-10.00.00", "2024-05-01-north-10.00.40"], 1),
        (["2024-05-01-north-10.00.00", "2024-05-01-south-10.00.40"], 2),
        (["20240501_0001", "20240501_0002"], 2),
    ],
)
def test_clock_times_are_read_as_timelines_read_them(save, tmp_path, names, places):
    for n, name in enumerate(names):
        save(f"park/{name}.wav", rumble(n, 40))
    assert len(groups(tmp_path)) == places


def test_a_long_file_is_not_read_twice_for_its_end(save, tmp_path, monkeypatch):
    opened, open_audio = [], edges.open_audio
    monkeypatch.setattr(edges, "open_audio", lambda path: opened.append(path) or open_audio(path))
    names = [save(f"park/{n}.wav", rumble(n, 1)) for n in range(3)]
    assert len(groups(tmp_path)) == len(opened) == len(names)


@pytest.mark.parametrize(
    ("overlap", "ending"), [(0, "wav"), (0, "flac"), (1, "wav"), (4000, "wav")]
)
def test_the_sound_joins_pieces_with_counted_names(save, tmp_path, overlap, ending):
    expected = []
    for place in range(4):
        sound = rumble(place, 7)
        pieces = (sound[k * RATE : (k + 1) * RATE + overlap] for k in range(6))
        names = (f"park/clip_{6 * place + k}.{ending}" for k in range(6))
        expected.append(sorted(map(save, names, pieces)))
    assert groups(tmp_path) == sorted(expected)


def test_a_walk_sorted_into_classes_is_one_place(save, tmp_path):
    walk = np.split(rumble(0, 8), 8)
    pieces = [save(f"{('park', 'bus')[k % 2]}/{k}.wav", piece) for k, piece in enumerate(walk)]
    other = save("park/9.wav", rumble(1, 1))
    assert groups(tmp_path) == [sorted(pieces), [other]]


@pytest.mark.parametrize("kind", ["tone", "noisy tone", "white noise", "faded", "silence"])
def test_sounds_that_would_fit_anywhere_join_nothing(save, tmp_path, kind):
    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)
    fade = np.minimum(1, np.bartlett(RATE) * 20)
    for n in range(100):
        noise = np.random.default_rng(n).normal(0, 0.003, RATE)
        sounds = {"tone": tone, "noisy tone": tone + noise, "white noise": noise}
        save(f"a/{n}.wav", (sounds | {"faded": rumble(n, 1) * fade, "silence": 0 * tone})[kind])
    assert len(groups(tmp_path)) == 100


def test_identifiers_have_the_last_word_and_need_no_audio(write, monkeypatch):
    for module in (edges, overlaps):
        monkeypatch.setattr(module, "open_audio", None)
    table = write("list.csv", "file,label,site\na_part1.wav,bus,1\na_part2.wav,bus,2\nb.wav,bus,3")
    assert len(groups(table)) == 3


@pytest.fixture
def tut(real_data):
    with (real_data / "scenes" / "meta.csv").open() as file:
        return [
            (real_data / "scenes" / name, label.replace("/", "_"), recording)
            for name, label, recording, _ in list(csv.reader(file, delimiter="\t"))[1:]
        ]


def link(root, name, source):
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).symlink_to(source)
    return name


@pytest.mark.parametrize("pattern", ["{published}", "{recording}_{piece:03}"])
def test_real_recordings_by_name(tut, tmp_path, pattern):
    expected = defaultdict(list)
    for path, label, recording in tut:
        name = pattern.format(
            published=path.stem, recording=recording, piece=len(expected[recording])
        )
        expected[recording].append(link(tmp_path, f"{label}/{name}.flac", path))
    assert groups(tmp_path) == sorted(map(sorted, expected.values()))


@pytest.mark.slow
def test_real_clips_with_counted_names_join_only_their_own_recording(tut, tmp_path):
    tut.sort(key=lambda row: (row[2], int(row[0].stem.split("_")[1])))
    source = {
        link(tmp_path, f"{label}/clip_{n:03}.flac", path): path.stem.split("_")
        for n, (path, label, _) in enumerate(tut)
    }
    found = groups(tmp_path)
    assert all(len({source[name][0] for name in group}) == 1 for group in found)
    # 40 of the clips begin where another ends.
    assert 30 <= len(tut) - len(found) <= 40


@pytest.mark.parametrize(("shuffled", "share_found"), [(False, 0.99), (True, 0.55)])
def test_real_recordings_chopped(tut, save, tmp_path, shuffled, share_found):
    clips = list({recording: (path, label) for path, label, recording in tut}.values())
    numbers, source = list(range(5 * len(clips))), {}
    if shuffled:
        random.Random(0).shuffle(numbers)
    for at, (path, label) in enumerate(clips):
        sound, rate = soundfile.read(path, frames=44_100 * 5 // 2)
        for number, piece in zip(numbers[5 * at :], np.split(sound, 5), strict=False):
            source[save(f"{label}/clip_{number}.wav", piece, rate)] = path.stem
    mixed = [len({source[name] for name in group}) for group in groups(tmp_path)]
    joins = 4 * len(clips)
    assert len(source) - sum(mixed) >= share_found * joins
    assert sum(mixed) - len(mixed) <= 0.02 * joins
