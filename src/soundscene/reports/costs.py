"""What a model is and what it costs, as text."""

from soundscene.deploy import Info
from soundscene.deploy.budgets import Verdict
from soundscene.features import Input, Planes
from soundscene.model.spec import Calibration, Member
from soundscene.reports.text import decimal, percent, text_table


def info_text(info: Info) -> str:
    spec = info.spec
    overall = [
        ("System", spec.system),
        ("Classes", ", ".join(info.classes)),
        ("Window", f"{spec.window_seconds:g} s"),
        *([("Fusion", f"{spec.fusion}, of {len(spec.members)} members")] * (len(spec.members) > 1)),
        ("Calibration", _calibration_text(spec.calibration)),
        ("Parameters", f"{info.parameters:,} as trained"),
        ("Bytes", f"{info.parameter_bytes:,} of parameters, as exported"),
        ("", f"{info.familiarity_bytes:,} more to tell the unfamiliar, which no budget counts"),
        ("MACs", f"{info.macs_per_second:,} for one second, without the front end"),
    ]
    if latency := info.latency:
        threads = f"{latency.threads} thread{'s' * (latency.threads > 1)}"
        overall.append(
            ("Latency", f"{latency.milliseconds:.1f} ms a window, samples to scores, on {threads}")
        )
    shares = sum(member.weight for member in spec.members)
    parts = [
        text_table(overall, "<<"),
        *(_member_text(member, member.weight / shares) for member in spec.members),
        _layers_text(info),
    ]
    return "\n\n".join(parts + ([verdict_text(info.budget)] if info.budget else []))


def verdict_text(verdict: Verdict) -> str:
    rows = [
        (
            limit.what,
            f"{limit.used:,}",
            f"{limit.allowed:,}",
            f"over by {limit.over:,}" if limit.over else "within",
        )
        for limit in verdict.limits
    ]
    return text_table([(f"{verdict.name} budget", "used", "allowed", ""), *rows], "<>><")


def _calibration_text(calibration: Calibration | None) -> str:
    if calibration is None:
        return "uncalibrated: its confidence is not a probability"
    evidence = f"{percent(calibration.accuracy)} right on {calibration.clips} held-out clips"
    return (
        f"temperature {decimal(calibration.temperature)}, "
        f"unfamiliar above {decimal(calibration.unfamiliar_above)}; "
        f"{evidence if calibration.clips else 'not fitted to held-out clips of its own'}"
    )


def _member_text(member: Member, share: float) -> str:
    origin = member.origin
    weight = f", weight {share:.3g}" if share < 1 else ""
    epochs = f"epoch {origin.kept_epoch} of {len(origin.history)}, " if origin.history else ""
    rows = [
        ("Member", f"{member.name}, {member.precision}{weight}"),
        *(("Input", f"{name}: {_input_text(kind)}") for name, kind in member.inputs.items()),
        (
            "Training",
            f"{origin.clips} clips ({origin.trained_on}), seed {origin.seed}, "
            f"{epochs}{origin.seconds:.0f} s",
        ),
        ("Data", origin.data_fingerprint),
        ("Versions", ", ".join(f"{name} {number}" for name, number in origin.versions.items())),
    ]
    return text_table(rows, "<<")


def _input_text(kind: Input) -> str:
    if not isinstance(kind, Planes):
        return f"mono samples at {kind.sample_rate} Hz"
    views = (p.view if p.part == "full" else f"{p.view} {p.part}" for p in kind.planes)
    plane = kind.layout
    gain = {"none": "", "peak": ", peak-normalised", "level": ", level removed"}[plane.gain]
    return (
        f"{', '.join(views)}; {plane.sample_rate} Hz, FFT {plane.n_fft}, hop {plane.hop}, "
        f"{plane.bands} {plane.mel_scale} bands{gain}"
    )


def _layers_text(info: Info) -> str:
    several = len(info.spec.members) > 1
    rows = [
        (
            f"{layer.member}: {layer.name}" if several else layer.name,
            layer.operator,
            layer.stored[0].dtype if layer.parameters else "",
            *(f"{count:,}" for count in (layer.parameters, layer.bytes, layer.macs)),
        )
        for layer in info.layers
    ]
    totals = sum(layer.parameters for layer in info.layers), info.parameter_bytes
    total = ("total", "", "", *(f"{count:,}" for count in (*totals, info.macs_per_second)))
    header = ("layer", "operator", "type", "parameters", "bytes", "MACs")
    return text_table([header, *rows, total], "<<<")
