"""What `check` found, as text."""

from collections.abc import Mapping
from typing import Any

from soundscene.datasets.checking import Amount, CheckReport, Duplicate
from soundscene.reports.text import printable, text_table


def check_text(report: CheckReport) -> str:
    locations = "" if report.has_locations else " (not named: each recording is taken for one)"
    overview = {
        "Dataset": report.name + (f" ({report.official})" if report.official else ""),
        "Clips": f"{report.clips:,} in {len(report.classes)} classes",
        "Hours": f"{report.hours:.2f}",
        "Locations": f"{report.locations:,}{locations}",
        "Devices": _counts(report.devices),
        "Sample rates": _counts(report.sample_rates, " Hz"),
        "Channels": _counts(report.channels),
    }
    parts = [
        text_table([row for row in overview.items() if row[1]], "<<"),
        _amounts("class", report.classes),
        _amounts("split", report.splits),
        _amounts("fold", report.folds),
    ]
    findings = {
        "Unreadable files": [problem.reason for problem in report.unreadable],
        "Partly readable files": [problem.reason for problem in report.partly_readable],
        "Spans outside their file": [problem.reason for problem in report.spans_outside],
        "Clips too short to use": [problem.reason for problem in report.too_short],
        "Duplicates": [_duplicate(twins) for twins in report.duplicates],
        "Locations on both sides of a split": [
            f"{cut.location}: {', '.join(cut.sides)}" for cut in report.cut_locations
        ],
    }
    remarks = {
        "Classes that cannot be both learned and tested": [
            f"{label} has only one {'clip' if report.classes[label].clips == 1 else 'location'}."
            for label in report.thin_classes
        ],
        "Recordings without a label": report.unlabelled,
        "Files passed over, which are not audio": report.passed_over_files,
    }
    for title, lines in (findings | remarks).items():
        if lines:
            parts.append("\n  ".join([f"{title} ({len(lines)}):", *map(printable, lines)]))
    if len(report.classes) < 2:
        parts.append("Training needs two classes or more.")
    elif not any(findings.values()):
        parts.append(
            "No unreadable files, no duplicates, and no location on both sides of a split."
        )
    return "\n\n".join(filter(None, parts))


def _counts(counts: Mapping[Any, int], unit: str = "") -> str:
    return ", ".join(f"{key}{unit} ({count:,})" for key, count in counts.items())


def _amounts(title: str, amounts: Mapping[Any, Amount]) -> str:
    rows = [
        (str(k), f"{a.clips:,}", f"{a.hours:.2f}", f"{a.locations:,}") for k, a in amounts.items()
    ]
    return text_table([(title, "clips", "hours", "locations"), *rows]) if rows else ""


def _duplicate(twins: Duplicate) -> str:
    conflicts = ["with different labels"] * twins.labels_differ
    conflicts += ["on different sides of a split"] * twins.sides_differ
    return ", ".join([" = ".join(twins.files), *conflicts])
