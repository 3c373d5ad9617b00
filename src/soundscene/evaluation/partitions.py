"""The ways in which a comparison divides a dataset into training and test clips."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

from soundscene.datasets import Clip, Manifest, Split, held_out_clips, training_clips, with_folds
from soundscene.errors import DatasetError, UsageError

HoldOut = Literal["city", "device"]


class Partition(NamedTuple):
    """`manifest` and `fold` are what `train` and `evaluate` are given."""

    name: str  # equal names have equal training clips
    manifest: Manifest
    fold: int | None
    turn: int  # which of the folds, or of the cities, this is; from 0
    group: str | None = None  # the city or the device that is held out

    @property
    def training(self) -> list[Clip]:
        return training_clips(self.manifest, fold=self.fold)

    @property
    def test(self) -> list[Clip]:
        return held_out_clips(self.manifest, fold=self.fold)


def partitions(
    manifest: Manifest, fold: int | None, hold_out: HoldOut | None
) -> tuple[list[Partition], list[int]]:
    """No clip is tested in two of them. Also gives the numbers of the folds that they use."""
    if hold_out not in (None, *get_args(HoldOut)):
        raise UsageError(f"--hold-out is city or device, not {hold_out}.")
    if hold_out == "city":
        if fold is not None:
            raise UsageError("With --hold-out city, the cities are the folds. Leave out --fold.")
        return list(_by_city(manifest)), []
    by_place = _by_place(manifest, fold)
    folds = [each.fold for each in by_place if each.fold is not None]
    return list(_by_device(manifest, by_place)) if hold_out else by_place, folds


def _by_place(manifest: Manifest, fold: int | None) -> list[Partition]:
    if fold is None and any(clip.split == "test" for clip in manifest.clips):
        return [Partition("split", manifest, None, 0)]
    if not manifest.folds:
        manifest = with_folds(manifest)
    folds = manifest.folds if fold is None else [fold]
    return [Partition(f"fold-{k}", manifest, k, turn) for turn, k in enumerate(folds)]


def _by_city(manifest: Manifest) -> Iterator[Partition]:
    for turn, city in enumerate(_groups(manifest, "city")):
        training = [clip for clip in manifest.clips if clip.city != city]
        test = [clip for clip in manifest.clips if clip.city == city]
        yield Partition(f"without-{city}", _with_split(manifest, training, test), None, turn, city)


def _by_device(manifest: Manifest, by_place: Sequence[Partition]) -> Iterator[Partition]:
    """Devices often record side by side. Testing one at every place would leave none to train."""
    devices = _groups(manifest, "device")
    for whole in by_place:
        all_training, all_test = whole.training, whole.test
        if not any(clip.device for clip in all_test):
            raise DatasetError(f"No test clip of {manifest.name} ({whole.name}) names its device.")
        for device in devices:
            if not (test := [clip for clip in all_test if clip.device == device]):
                continue
            if not (training := [clip for clip in all_training if clip.device != device]):
                raise DatasetError(
                    f"All training clips of {manifest.name} ({whole.name}) are from the device "
                    f"{device}, so it cannot be held out. Add other devices' recordings."
                )
            name = whole.name + f"-without-{device}" * (len(training) < len(all_training))
            split = _with_split(whole.manifest, training, test)
            yield Partition(name, split, None, whole.turn, device)


def _groups(manifest: Manifest, column: HoldOut) -> list[str]:
    groups = sorted({getattr(clip, column) for clip in manifest.clips} - {None})
    if len(groups) < 2:
        found = f"only the {column} {groups[0]}" if groups else f"no {column}"
        raise DatasetError(
            f"{manifest.name} names {found}, so none can be held out. "
            f"Give its table a column {column} with two values or more."
        )
    return groups


def _with_split(manifest: Manifest, training: Sequence[Clip], test: Sequence[Clip]) -> Manifest:
    """Every clip stays in its row, so that it is given the same impulse response."""
    sides: dict[Clip, Split] = dict.fromkeys(test, "test")
    for clip in training:
        sides[clip] = "validation" if clip.split == "validation" else "train"
    clips = tuple(clip._replace(split=sides.get(clip)) for clip in manifest.clips)
    return replace(manifest, clips=clips, has_split=True, official=None)
