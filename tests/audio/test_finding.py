from pathlib import Path

from soundscene.audio import find_audio, passed_over_text


def test_folders_give_their_audio_in_natural_order_and_count_the_rest(tmp_path):
    audio = ["B.WAV", "day2/a.m4a", "day10/a.3gp", "take.flac", "take 2.webm", "take 10.mp4"]
    others = ["._B.WAV", ".DS_Store", ".trash/old.wav", "day2/notes.txt", "list.m3u", "wav"]
    for name in audio + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "day2/loop").symlink_to(tmp_path)
    found = find_audio([tmp_path])
    assert found.files == [tmp_path / name for name in audio]
    assert len(found.others) == len(others)
    assert set(found.others) == {tmp_path / name.removesuffix("/old.wav") for name in others}


def test_many_files_of_one_kind_do_not_hide_an_odd_one():
    text = passed_over_text([*(Path(f"{n}.txt") for n in range(500)), Path("dawn\n.w4v")])
    assert text.endswith("9.txt, 490 more .txt files, dawn\\n.w4v.")


def test_named_paths_are_kept_as_given():
    names = ["z.txt", "missing.wav", "._a.wav"]
    found = find_audio(names)
    assert (found.files, found.others) == (list(map(Path, names)), [])
