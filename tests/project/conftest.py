import pytest

import soundscene


@pytest.fixture
def project(card):
    with soundscene.open_project(card.parent / "project", card, threads=1) as opened:
        yield opened


@pytest.fixture
def reopen(project):
    opened = []

    def again(folder=project.folder, *audio, **options):
        opened.append(soundscene.open_project(folder, audio, threads=1, **options))
        return opened[-1]

    yield again
    for each in opened:
        each.close()
