"""Which of a dataset's files a row of another table means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from soundscene.datasets.manifest import Clip
from soundscene.errors import DatasetError


class NamedFiles:
    """Other programs write bare names, or paths of their own."""

    def __init__(self, clips: Iterable[Clip]) -> None:
        self._by_base_name: dict[str, dict[str, Clip]] = defaultdict(dict)
        for clip in clips:
            self._by_base_name[_parts(clip.path)[-1]][clip.path] = clip

    def find(self, name: str, where: str) -> str | None:
        """The path that ends most like `name`. `where` is the row, for a message."""

        def shared_ending(clip: Clip) -> int:
            pairs = list(zip(reversed(_parts(name)), reversed(_parts(clip.path)), strict=False))
            return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))

        namesakes = self._by_base_name.get(_parts(name)[-1], {})
        if len(namesakes) < 2:
            return next(iter(namesakes), None)
        first, second, *_ = sorted(namesakes.values(), key=shared_ending, reverse=True)
        if shared_ending(first) == shared_ending(second):
            raise DatasetError(
                f"{where}: {name} could be {first.name} or {second.name}. Give its folder too."
            )
        return first.path


def _parts(name: str) -> list[str]:
    return unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
