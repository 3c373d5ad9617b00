"""The papers' result tables as lists of systems, and the challenge baselines beside them."""

_BLOCKS = ("cnn", "resnet", "lcnn", "inception")

PAPER_TABLES = {
    "mars-2019": (
        *(f"mars-type{number}-{view}" for number in (1, 2) for view in ("mono", "lr", "ms")),
        "mars-ensemble",
    ),
    "cau-2020a": (
        *(f"cau-{planes}-{block}" for planes in ("deltas", "hpss") for block in _BLOCKS),
        "cau-deltas-ensemble",
        "cau-hpss-ensemble",
        "cau-equal-ensemble",
        "cau-ensemble",
    ),
    "cau-2020b": (
        "cau-small-deltas",
        "cau-small-hpss",
        "cau-small-multi-resnet",
        "cau-small-multi-cnn",
    ),
}

# Accuracy on the test split of each development set.
CHALLENGE_BASELINES = {"tau2019": 0.625, "tau2020-mobile": 0.541, "tau2020-3class": 0.873}
