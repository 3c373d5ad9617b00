import csv
import subprocess
import sys
from types import SimpleNamespace

import pytest


@pytest.fixture
def start(card):
    """`start(*options)` runs the app on the project beside `card`, in a process of its own."""
    processes, folder = [], card.parent / "project"

    def rows():
        with (folder / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
            # The last heading changes with every answer.
            return [dict([*row.items()][:-1]) for row in csv.DictReader(file)]

    def run(*options, out=folder):
        command = [sys.executable, "-m", "soundscene", "label", "--out", out, "--no-browser"]
        command += ["--threads", "1", *options]
        processes.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        address = process.stdout.readline().strip()
        root, _, token = address.partition("/?token=")
        return SimpleNamespace(process=process, address=address, root=root, token=token, rows=rows)

    yield run
    for process in processes:
        process.kill()
        process.communicate()
