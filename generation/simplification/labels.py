"""The four operations, the rule that derives them from an alignment, and how well a plan matches."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from rapidfuzz.distance import LCSseq

# In the order of the planner's classes.
OPERATIONS = COPY, REPHRASE, SPLIT, DELETE = ("copy", "rephrase", "split", "delete")
_COPY_PERCENT = 92


def label_sentence(sentence: str, simple: Sequence[str]) -> str:
    """The operation that turned a sentence into the simple sentences aligned with it."""
    if len(simple) != 1:
        return SPLIT if simple else DELETE
    # In whole numbers, because a ratio of exactly 0.92 is a rephrasing.
    shared = 2 * LCSseq.similarity(sentence, simple[0])
    return COPY if 100 * shared > _COPY_PERCENT * (len(sentence) + len(simple[0])) else REPHRASE


def score_plan(predicted: Sequence[str], oracle: Sequence[str]) -> dict[str, float]:
    """F1 for each operation, their mean and accuracy, beside always choosing the commonest one."""
    commonest = Counter(oracle).most_common(1)[0][0]
    majority = _scores([commonest] * len(oracle), oracle)
    return _scores(predicted, oracle) | {
        f"majority_{name}": majority[name] for name in ("macro_f1", "accuracy")
    }


def _scores(predicted: Sequence[str], oracle: Sequence[str]) -> dict[str, float]:
    right = Counter(one for one, other in zip(predicted, oracle, strict=True) if one == other)
    named = Counter([*predicted, *oracle])
    f1 = {f"f1_{name}": 2 * right[name] / named[name] if named[name] else 0.0 for name in OPERATIONS}
    return f1 | {"macro_f1": fmean(f1.values()), "accuracy": right.total() / len(oracle)}
