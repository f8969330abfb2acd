"""The linear algebra of crossed random intercepts.

With effects u scaled to unit variance, both models solve with H = I + L Z'WZ L, where L holds each
factor's standard deviation. The largest factor's block of H is diagonal, so it is eliminated and
only the Schur complement over the other factors is dense.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from evalplatform.stats.ratings import Codes, Floats, cell_sums, cross, first_rows

CHUNK_CELLS = 4_000_000


class CrossedEffects:
    """Which effects each rating has. The first factor must be the one with most levels."""

    def __init__(self, factors: Sequence[Codes]) -> None:
        self.sizes = [int(codes.max()) + 1 for codes in factors]
        starts = np.cumsum([0, *self.sizes])
        self.size, self.lead_size = int(starts[-1]), self.sizes[0]
        self.rest_size = self.size - self.lead_size
        self.columns = np.array(factors) + starts[:-1, None]
        self.lead, self.rest = self.columns[0], self.columns[1:] - self.lead_size
        # The block that links the first factor to the rest keeps one sparsity pattern throughout.
        leads = np.broadcast_to(self.lead, self.rest.shape).ravel()
        self.link_of_rating = cross(leads, self.rest.ravel())
        firsts = first_rows(self.link_of_rating)
        self.link_rows, self.link_columns = leads[firsts], self.rest.ravel()[firsts]
        self.link_starts = np.searchsorted(self.link_rows, np.arange(self.lead_size + 1))
        self.rest_cells = self.rest[:, None, :] * self.rest_size + self.rest[None, :, :]

    def spread(self, effects: Floats, sds: Floats) -> Floats:
        """Z L u: what the effects add to each rating."""
        return sds @ effects[self.columns]

    def gather(self, values: Floats, sds: Floats) -> Floats:
        """L Z' v: the transpose of `spread`."""
        return cell_sums(self.columns.ravel(), np.outer(sds, values).ravel(), self.size)

    def link_matrix(self, entries: Floats) -> sparse.csr_array:
        shape = (self.lead_size, self.rest_size)
        return sparse.csr_array((entries, self.link_columns, self.link_starts), shape=shape)


class Precision:
    """H, factorised, for one set of deviations and weights."""

    def __init__(self, effects: CrossedEffects, sds: Floats, weights: Floats) -> None:
        self.effects, self.sds = effects, sds
        size = effects.rest_size
        self.diagonal = 1 + sds[0] ** 2 * cell_sums(effects.lead, weights)
        links = cell_sums(effects.link_of_rating, np.outer(sds[0] * sds[1:], weights).ravel())
        self.eliminated = effects.link_matrix(links / self.diagonal[effects.link_rows])
        self.eliminated_t = self.eliminated.T
        products = np.outer(sds[1:], sds[1:])[:, :, None] * weights
        schur = cell_sums(effects.rest_cells.ravel(), products.ravel(), size**2).reshape(size, size)
        schur -= (self.eliminated_t @ effects.link_matrix(links)).toarray()
        schur[np.diag_indices(size)] += 1
        self.cholesky = linalg.cho_factor(schur, overwrite_a=True, check_finite=False)

    def log_determinant(self) -> float:
        return float(np.log(self.diagonal).sum() + 2 * np.log(np.diag(self.cholesky[0])).sum())

    def solve(self, right: Floats) -> Floats:
        """H^-1 times a vector, or times each column of a matrix."""
        lead, rest = right[: self.effects.lead_size], right[self.effects.lead_size :]
        rest = linalg.cho_solve(self.cholesky, rest - self.eliminated_t @ lead, check_finite=False)
        return np.concatenate([(lead.T / self.diagonal).T - self.eliminated @ rest, rest])

    def covariances(self) -> Floats:
        """H^-1 L z at each of a rating's own effects: a row for each factor."""
        effects, sds = self.effects, self.sds
        inverse = linalg.cho_solve(self.cholesky, np.eye(effects.rest_size), check_finite=False)
        linked = np.empty(len(effects.link_rows))
        step = max(1, CHUNK_CELLS // max(1, effects.rest_size))
        for start in range(0, effects.lead_size, step):
            end = min(start + step, effects.lead_size)
            links = slice(effects.link_starts[start], effects.link_starts[end])
            block = self.eliminated[start:end] @ inverse
            linked[links] = -block[effects.link_rows[links] - start, effects.link_columns[links]]
        own = 1 / self.diagonal - cell_sums(
            effects.link_rows, linked * self.eliminated.data, effects.lead_size
        )
        with_lead = linked[effects.link_of_rating].reshape(effects.rest.shape)
        among_rest = np.einsum("jkn,k->jn", inverse.ravel()[effects.rest_cells], sds[1:])
        first = sds[0] * own[effects.lead] + sds[1:] @ with_lead
        return np.vstack([first, sds[0] * with_lead + among_rest])
