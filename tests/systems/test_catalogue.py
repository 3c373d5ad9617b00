import numpy as np
import pytest

from soundscene import UsageError, list_systems, load_system, train
from soundscene.audio import write_wav
from soundscene.systems import (
    PAPER_TABLES,
    Ensemble,
    HeadSystem,
    as_toml,
    members_of,
    parse_settings,
)
from soundscene.training.networks import build_network, count_parameters

HEADS = [system for system in list_systems() if isinstance(system, HeadSystem)]
NETWORKS = [system for system in list_systems() if system not in HEADS]


def test_the_papers_tables_hold_23_systems_with_published_figures():
    names = [name for table in PAPER_TABLES.values() for name in table]
    assert len(set(names)) == 23
    assert {s.name for s in list_systems() if s.published} == set(names)


@pytest.mark.parametrize("system", list_systems(), ids=lambda system: system.name)
def test_a_printed_system_reads_back_the_same(system, tmp_path):
    path = tmp_path / f"{system.name}.toml"
    path.write_text(as_toml(system))
    assert load_system(path) == system.model_copy(update={"published": None, "parameters": None})


@pytest.mark.parametrize("system", NETWORKS, ids=lambda system: system.name)
def test_each_network_system_states_its_true_count(system):
    classes = 3 if system.name.startswith("cau-small") else 10
    networks = [build_network(member, classes) for member in members_of(system)]
    assert system.parameters == sum(map(count_parameters, networks))


@pytest.mark.parametrize("system", HEADS, ids=lambda system: system.name)
def test_each_head_system_states_its_true_count(system, tmp_path):
    for number, noise in enumerate(np.random.default_rng(0).standard_normal((10, 1, 16_000))):
        (folder := tmp_path / "data" / f"class{number}").mkdir(parents=True)
        write_wav(folder / "clip.wav", noise / 20, 16_000)
    (member,) = train(tmp_path / "data", tmp_path / "model", system=system, threads=1).spec.members
    assert system.parameters == member.parameters


def test_compact_hears_neither_level_nor_mutes():
    planes = load_system("compact").front_end.input
    assert (planes.layout.gain, planes.uses_level, planes.skip_mutes) == ("peak", False, True)


def test_mars_recipe():
    system = load_system("mars-type2-ms")
    plane = system.front_end.input.planes[1]
    assert (plane.view, plane.sample_rate, plane.gain) == ("side", 48_000, "peak")
    assert (plane.mel_scale, plane.frames(10)) == ("slaney", 469)
    assert system.network.standardise
    assert (system.augmentation.mixup_alpha, system.augmentation.crop_share) == (0.3, 1)
    training = system.training
    assert (training.batch_size, training.epochs, training.validation_share) == (32, 200, 0.15)
    assert (training.slow_down_after, training.stop_after, training.keep) == (5, 10, "best_loss")


def test_cau_recipe_and_plane_order():
    system = load_system("cau-small-multi-resnet")
    assert [(plane.view[0], plane.part[0]) for plane in system.front_end.input.planes] == [
        tuple(pair) for pair in ("lf", "rf", "lh", "lp", "rh", "rp")
    ]
    assert {(p.sample_rate, p.mel_scale, p.gain) for p in system.front_end.input.planes} == {
        (48_000, "htk", "none")
    }
    assert not system.network.standardise
    assert (system.augmentation.mixup_alpha, system.augmentation.mixup_per_example) == (0.4, True)
    training = system.training
    assert (training.batch_size, training.epochs, training.validation_share) == (64, 100, 0.3)
    assert training.keep == "best_accuracy"


def test_the_papers_ensembles():
    mars, cau = load_system("mars-ensemble"), load_system("cau-ensemble")
    assert mars.fusion == "geometric"
    assert {m.name[5:] for m in mars.members} == {"type1-ms", "type1-lr", "type1-mono", "type2-ms"}
    shares = [w for m, w in zip(cau.members, cau.weights, strict=True) if "deltas" in m.name]
    assert (cau.fusion, sum(shares), sum(cau.weights)) == (
        "mean",
        pytest.approx(0.8),
        pytest.approx(1),
    )


def test_a_file_extends_a_system_but_not_its_published_figure(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "cau-hpss-lcnn"\n[training]\nepochs = 7\n')
    (tmp_path / "pair.toml").write_text('members = ["mine.toml", "compact"]\n')
    pair = load_system(tmp_path / "pair.toml")
    assert isinstance(pair, Ensemble)
    mine = pair.members[0]
    assert (mine.name, mine.training.epochs, mine.training.batch_size) == ("mine", 7, 64)
    assert mine.published is None
    assert mine.parameters is None


def test_settings_reach_every_member():
    settings = parse_settings(["batch_size=8", "training.keep = last", 'views=["mid", "side"]'])
    for member in load_system("mars-ensemble", settings).members:
        assert (member.training.batch_size, member.training.keep) == (8, "last")
        assert member.front_end.views == ("mid", "side")


@pytest.mark.parametrize(
    ("system", "settings", "message"),
    [
        ("mars-typ2-mono", {}, "Did you mean mars-type2-mono"),
        ("compact", {"training.epocs": 3}, "Did you mean training.epochs"),
        ("compact", {"batch_size": 0}, "training.batch_size"),
        ("compact", {"learning_rate": float("nan")}, "training.learning_rate"),
        ("compact", {"bands": 512, "n_fft": 256, "hop": 128}, "band"),
        ("nowhere.toml", {}, "Cannot read nowhere.toml"),
    ],
)
def test_mistakes_are_named(system, settings, message):
    with pytest.raises(UsageError, match=message):
        load_system(system, settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "bad.toml"', "refers to itself"),
        ('members = ["bad.toml"]', "refers to itself"),
        ("[training", "not valid TOML"),
        ('extends = "compact"\n[training]\nepoch = 3', "Did you mean training.epochs"),
        ('members = ["compact"]\nweights = [1, 2]', "as many weights"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_system(tmp_path / "bad.toml")
