"""What an export cost and what it lost, as text."""

from soundscene.deploy import Export
from soundscene.deploy.agreement import Agreement
from soundscene.reports.costs import verdict_text
from soundscene.reports.text import decimal, percent, text_table


def export_text(export: Export) -> str:
    costs = export.costs_before, export.costs
    rows = [
        ("", "before", "after"),
        ("Bytes of parameters", *(f"{each.parameter_bytes:,}" for each in costs)),
        ("MACs for one second", *(f"{each.macs_per_second:,}" for each in costs)),
    ]
    if export.before and export.after:
        both = export.before, export.after
        rows.append((f"Accuracy, {export.after.clips} clips", *(percent(e.accuracy) for e in both)))
        rows.append(("Log loss", *(decimal(each.log_loss) for each in both)))
    parts = [
        text_table(rows),
        _agreement_text(
            f"The export against the original, on {export.audio}",
            export.agreement,
            mean_limit=export.mean_limit,
        ),
    ]
    if export.waveform:
        title = f"waveform.onnx ({export.waveform_bytes:,} bytes) against the exported model"
        parts.append(_agreement_text(title, export.waveform, largest_limit=export.waveform_limit))
    if export.streaming:
        title = f"streaming.onnx ({export.streaming_bytes:,} bytes) against listen, block by block"
        parts.append(_agreement_text(title, export.streaming, mean_limit=export.streaming_limit))
    if export.costs.budget:
        parts.append(verdict_text(export.costs.budget))
    return "\n\n".join(parts)


def _agreement_text(
    title: str,
    agreement: Agreement,
    *,
    largest_limit: float | None = None,
    mean_limit: float | None = None,
) -> str:
    def difference(value: float, limit: float | None) -> str:
        return f"{value:.2g}" + ("" if limit is None else f"  (limit {limit:g})")

    rows = [
        ("Same label", f"{percent(agreement.same_label)} of {agreement.clips}"),
        ("Same status", percent(agreement.same_status)),
        ("Largest score difference", difference(agreement.largest_difference, largest_limit)),
        ("Mean score difference", difference(agreement.mean_difference, mean_limit)),
    ]
    return f"{title}\n{text_table(rows, '<<')}"
