"""Ways to write small sets of ratings."""

import pytest

from evalplatform.stats.ratings import Ratings


def from_rows(rows, **more):
    """Each row is (rater, source, system, value)."""
    rater, source, system, values = ([row[at] for row in rows] for at in range(4))
    return Ratings.of(values, rater=map(str, rater), source=map(str, source), system=system, **more)


def from_grid(grid):
    """A row for each item and a column for each rater. None is a missing answer."""
    return from_rows(
        [
            (rater, item, "A", value)
            for item, row in enumerate(grid)
            for rater, value in enumerate(row)
            if value is not None
        ]
    )


def by_source(**scores):
    """One rating of each system on each source."""
    return from_rows(
        [
            ("r", source, name, value)
            for name, own in scores.items()
            for source, value in enumerate(own)
            if value is not None
        ]
    )


def as_printed(reference):
    """Equal to `reference` once rounded to its digits."""
    mantissa, _, exponent = repr(float(reference)).partition("e")
    return pytest.approx(
        reference, rel=0, abs=0.50001 * 10 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    )
