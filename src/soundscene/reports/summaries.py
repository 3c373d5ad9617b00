"""Evaluations, dataset checks and lists of systems as text."""

from collections.abc import Sequence

from soundscene.evaluation import Evaluation
from soundscene.reports.text import MISSING, decimal, percent, text_table
from soundscene.systems import Ensemble, System


def evaluation_text(evaluation: Evaluation) -> str:
    low, high = evaluation.interval()
    overall = [
        ("Accuracy", f"{percent(evaluation.accuracy)}  (95% interval {low:.1%} to {high:.1%})"),
        ("Log loss", decimal(evaluation.log_loss)),
        ("Calibration error", decimal(evaluation.calibration_error)),
        ("Clips", str(evaluation.clips)),
    ]
    counts = {"Unfamiliar": evaluation.unfamiliar, "Silent (wrong)": evaluation.silent}
    counts |= {
        "Unreadable (not counted)": len(evaluation.failed),
        "Left out (seen in training)": evaluation.left_out,
    }
    overall += [(name, str(count)) for name, count in counts.items() if count]
    if evaluation.unseen_devices is not None:
        overall.append(("Seen devices", percent(evaluation.seen_devices)))
        overall.append(("Unseen devices", percent(evaluation.unseen_devices)))
    parts = [text_table(overall, "<<"), _classes_text(evaluation)]
    for title, groups in (("device", evaluation.by_device), ("city", evaluation.by_city)):
        if len(groups) > 1:
            rows = [(name, percent(accuracy)) for name, accuracy in groups.items()]
            parts.append(text_table([(title, "accuracy"), *rows]))
    return "\n\n".join(parts)


def _classes_text(evaluation: Evaluation) -> str:
    """Each class's recall, and its row of the confusion matrix."""
    numbers = [str(number) for number in range(1, len(evaluation.classes) + 1)]
    rows = [
        (number, name, percent(evaluation.by_class.get(name)), "", *(str(n or ".") for n in counts))
        for number, name, counts in zip(
            numbers, evaluation.classes, evaluation.confusion, strict=True
        )
    ]
    return text_table([("", "class", "recall", "taken for", *numbers), *rows], "><")


def systems_text(systems: Sequence[System | Ensemble]) -> str:
    rows = [
        (
            system.name,
            f"{system.parameters:,}" if system.parameters else MISSING,
            f"{system.published.accuracy:.2%}" if system.published else MISSING,
            system.description,
        )
        for system in systems
    ]
    return text_table([("system", "parameters", "published", "description"), *rows], "<>><")
