"""Whether two systems were rated by the same people, which a test by source takes for granted."""

import numpy as np

from evalplatform.stats.ratings import Ratings

# Random assignment gives an imbalance of at most 1 on average, and passes this in under 1 study in 500.
MOST_IMBALANCE = 5.0
OTHER_RATERS = (
    "They were largely rated by different people, so a strict or lenient rater can pass for a "
    "difference between them, and p may be far too small."
)


def have_other_raters(ratings: Ratings, a: str, b: str) -> bool:
    """Leniency adds its variance times the squared gaps in the raters' shares to a difference.

    Were each rating handed out at random, that sum would be near 1/n_a + 1/n_b, and the
    spread between sources would show it.
    """
    first, second = (
        np.bincount(ratings.rater.codes[ratings.system.among([name])], minlength=len(ratings.rater.labels))
        for name in (a, b)
    )
    gaps = first / first.sum() - second / second.sum()
    return bool(gaps @ gaps > MOST_IMBALANCE * (1 / first.sum() + 1 / second.sum()))
