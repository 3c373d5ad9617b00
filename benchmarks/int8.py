"""Accuracy and size before and after int8, on the clips that each model has not heard.

python benchmarks/int8.py DATA MODEL... [--relabel MAP]

Models of one system are pooled: give one for each fold to measure over the whole dataset.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import soundscene
from soundscene.deploy import Export, agreement
from soundscene.evaluation import measure
from soundscene.reports.text import decimal, percent, text_table

HEADER = (
    *("system", "models", "clips", "float32", "int8", "log loss", "int8", "same label"),
    *("mean difference", "largest", "bytes", "int8"),
)


def row(system: str, exports: list[Export]) -> tuple[str, ...]:
    if not all(each.before and each.after for each in exports):
        raise SystemExit(f"A model of {system} has heard every clip. Train it with --fold.")
    old = [outcome for each in exports for outcome in each.before.outcomes]
    new = [outcome for each in exports for outcome in each.after.outcomes]
    both, agreed = (measure(old), measure(new)), agreement.of_outcomes(old, new)
    return (
        system,
        str(len(exports)),
        str(agreed.clips),
        *(percent(each.accuracy) for each in both),
        *(decimal(each.log_loss) for each in both),
        percent(agreed.same_label),
        decimal(agreed.mean_difference),
        decimal(agreed.largest_difference),
        f"{exports[0].costs_before.parameter_bytes:,}",
        f"{exports[0].costs.parameter_bytes:,}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--relabel")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    manifest = soundscene.load_dataset(given.data, relabel=given.relabel)
    by_system = defaultdict(list)
    for model in given.models:
        with TemporaryDirectory() as out:
            # No tolerance, so that a bad result is shown too.
            made = soundscene.export(
                model, out, int8=True, data=manifest, tolerance=1, threads=given.threads
            )
        by_system[made.model.spec.system].append(made)
    print(text_table([HEADER, *(row(*group) for group in by_system.items())]))


if __name__ == "__main__":
    main()
