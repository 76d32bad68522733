"""Whether higher or lower is better, as far as a metric's name makes that certain."""

import re
from typing import Literal

from ..common.errors import SedbenchError
from ..common.measures import KINDS, MEASURES

Better = Literal["higher", "lower"]

_WORDS: dict[Better, set[str]] = {
    "lower": {
        *("er", "eer", "wer", "cer", "der", "jer", "aeer", "err", "error", "errors", "loss"),
        *("substitution", "substitutions", "deletion", "deletions", "insertion", "insertions"),
        *("miss", "misses", "missed", "false", "fp", "fn", "fpr", "fnr", "far", "frr"),
        *("mse", "rmse", "mae", "nll", "brier", "ece", "dcf", "doae", "rde", "le"),
        *("latency", "delay"),
    },
    "higher": {
        *("f", "fscore", "fmeasure", "precision", "recall", "accuracy", "acc", "tpr", "tnr"),
        *("sensitivity", "specificity", "auc", "auroc", "pauc", "mpauc", "auprc", "ap", "map"),
        *("psds", "iou", "mcc", "kappa", "lwlrap", "lrap", "dprime"),
    },
}
# The SELD score is a sum of errors, although a score is higher for better everywhere else.
_WHOLE_NAMES: dict[str, Better] = {"score": "higher", "seld": "lower", "seldscore": "lower"}
_WHOLE_NAMES["falsealarmsatrecall"] = "lower"
# These turn a metric into something else, such as 1 - ER, or a gain over a baseline.
_TWISTS = {"minus", "neg", "negative", "inv", "inverse", "not", "no", "free", "one"}
_TWISTS |= {"drop", "gain", "reduction", "improvement", "gap", "rank", "std", "sd"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def direction_of(name: str) -> Better | None:
    """The direction that a metric's name implies. None if it implies neither, or both."""
    kind, _, measure = name.removesuffix("_macro").partition("_")
    if kind in KINDS and measure in MEASURES:
        return "lower" if MEASURES[measure].is_error_rate else "higher"
    whole = re.sub(r"[\W\d_]", "", name).casefold()
    if whole in _WHOLE_NAMES:
        return _WHOLE_NAMES[whole]
    words = {word.casefold() for word in _WORD.findall(name) + re.findall("[A-Za-z]+", name)}
    if words & _TWISTS or re.match(r"\s*1?\s*[-/]", name):
        return None
    found: list[Better] = [better for better, own in _WORDS.items() if words & own]
    return found[0] if len(found) == 1 else None


def settle_direction(name: str, better: str | None) -> Better:
    if better is None and (known := direction_of(name)):
        return known
    if better is None:
        raise SedbenchError(
            f"Is a higher or a lower '{name}' better? Say so with --better higher or lower."
        )
    if better not in ("higher", "lower"):
        raise SedbenchError(f"--better takes higher or lower, not '{better}'.")
    return better
