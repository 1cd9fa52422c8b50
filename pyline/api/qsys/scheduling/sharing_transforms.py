"""The sojourn time V(x) of a job of size x in the M/G/1 processor-sharing queue (Yashkov 1983; Ott 1984).

E[exp(-s V(x))] = (1 - rho) / D(s, x). In x, D has a known Laplace transform, and it grows at the rate r(s)
that solves r = s + lambda (1 - b(r)), where b is the transform of the size.
"""

from abc import ABC, abstractmethod
from math import nan, sqrt
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import require_stable
from pyline.api.qsys.matrix.transforms import TransformLaw
from pyline.checks import Floats
from pyline.distributions import PH, Distribution
from pyline.errors import InputError
from pyline.lazy import linalg, optimize
from pyline.numerics import gauss
from pyline.numerics.dense import solve
from pyline.numerics.functions import UserFunction
from pyline.numerics.laplace import invert
from pyline.numerics.quadrature import density_rule

_NEGLIGIBLE_EXPONENT = 40.0


class SharedServer(ABC):
    second_moment = nan  # of the size
    has_density = True

    def __init__(self, rate: float, size: Distribution) -> None:
        self.rate, self.size = rate, size
        self.load = require_stable(rate * size.mean)
        self.idle = 1 - self.load

    @abstractmethod
    def root(self, s: complex) -> complex:
        """Return r(s)."""

    @abstractmethod
    def _scaled(self, s: complex, x: Floats) -> tuple[complex, Any]:
        """Return r(s), and D(s, x) exp(-r(s) x)."""

    @abstractmethod
    def lst_mixed(self, s: complex) -> complex:
        """Return the transform of the sojourn time of any job."""

    @abstractmethod
    def second_moment_mixed(self) -> float:
        """Return the second moment of the sojourn time of any job."""

    def _shifted_lst(self, s: complex, x: Any, shift: complex) -> Any:
        sizes = checks.array("x", x, minimum=0).ravel()
        root, scaled = self._scaled(s, sizes)
        return (self.idle * np.exp((shift - root) * sizes) / scaled + 0j).reshape(np.shape(x))[()]

    def lst(self, s: complex, x: Any) -> Any:
        """Return E[exp(-s V(x))]."""
        return self._shifted_lst(s, x, 0.0)

    def lst_excess(self, s: complex, x: Any) -> Any:
        """Return E[exp(-s (V(x) - x))]."""
        return self._shifted_lst(s, x, s)

    def _tail_load(self, points: Any) -> Any:
        """Return lambda times the transform of P(size > x)."""
        return self.rate * (1 - self.size.lst(points)) / points

    def variance(self, x: Floats) -> Floats:
        """Return the variance of V(x), a double integral of the tail of the first-come wait."""

        def transform(points: Any) -> Any:
            tail = self._tail_load(points)
            return (self.load - tail) / (1 - tail) / points**3

        found, sizes = np.zeros(len(x)), x[x > 0]
        if sizes.size:
            found[x > 0] = invert(transform, sizes, 1e-9 * sizes**2 * (1 + sizes / self.size.mean))
        return np.clip(2 * found, 0, self.load * x * x) / self.idle**2


class TransformSizes(SharedServer):
    """Sizes known by their transform, and perhaps their density."""

    def __init__(self, rate: float, transform: Any, mean: float, pdf: Any) -> None:
        super().__init__(rate, TransformLaw("svc", transform, mean))
        self.has_density = pdf is not None
        if self.has_density:
            nodes, weights = density_rule("pdf", UserFunction("pdf", pdf, 0.0), mean)
            if abs(weights.dot(nodes) / mean - 1) > 1e-6:
                raise InputError(f"pdf has the mean {weights.dot(nodes):.7g}, but svcparam is {mean:.7g}")
            matters = weights * (1 + (nodes / mean) ** 2) > 1e-17
            self._nodes, self._weights = nodes[matters], weights[matters]

    def root(self, s: complex) -> complex:
        def step(point: complex) -> complex:
            return s + self.rate * (1 - complex(self.size.lst(point)))

        first = complex(s + self.rate)
        if not s or step(first) == first:
            return first if s else 0j
        noise = 1e-14 * (self.rate / self.idle + abs(s))
        return complex(optimize.newton(lambda r: r - step(r), first, x1=step(first), tol=noise, maxiter=200))

    def _scaled(self, s: complex, x: Floats) -> tuple[complex, Any]:
        root = self.root(s)

        def scaled(points: Any) -> Any:
            points = points + root
            tail = self._tail_load(points)
            return (self.idle * (1 - tail) + s * (self.load - tail) / points) / (points * (1 - tail) - s)

        def parts(points: Any) -> Any:
            direct = scaled(points)
            mirrored = scaled(points.conj()).conj() if s.imag else direct
            return np.array([(direct + mirrored) / 2, (direct - mirrored) / 2j])

        found = np.full(len(x), self.idle, complex)
        if s and (x > 0).any():
            far = 1 + x[x > 0] / self.size.mean
            found[x > 0] = np.dot([1, 1j], invert(parts, x[x > 0], 1e-9 * far))
        return root, found

    def lst_mixed(self, s: complex) -> complex:
        if not self.has_density:
            raise InputError("pdf must be given for the transform over all sizes")
        near = self._nodes * s.real < _NEGLIGIBLE_EXPONENT
        return complex(self._weights[near].dot(self.lst(s, self._nodes[near]))) if near.any() else 0j

    def second_moment_mixed(self) -> float:
        if not self.has_density:
            return nan
        return float(self._weights.dot(self.variance(self._nodes) + (self._nodes / self.idle) ** 2))


class PhaseSizes(SharedServer):
    """Phase-type sizes, for which D is a sum of exponentials in x."""

    def __init__(self, rate: float, law: PH) -> None:
        super().__init__(rate, law)
        self.law, self.second_moment = law, self.size.moment(2)

    def modes(self, s: Any) -> tuple[Any, Any, Any]:
        """Return D's exponents and coefficients along a new last axis, r(s) last, and also r(s) - s."""
        law = self.law
        rate = max(self.rate, 1e-11 / law.mean)  # with no coupling, equal phases share an eigenvector
        matrices = np.zeros((*s.shape, len(law.T) + 1, len(law.T) + 1), complex)
        matrices[..., 0, 0], matrices[..., 0, 1:] = s + rate, -rate * law.alpha
        matrices[..., 1:, 0], matrices[..., 1:, 1:] = law.exit_rates, law.T
        exponents, vectors = np.linalg.eig(matrices)
        order = exponents.real.argsort()
        exponents = np.take_along_axis(exponents, order, -1)
        vectors = np.take_along_axis(vectors, order[..., None, :], -1)
        start = self.idle - s[..., None] * np.append(0, law.time_left)
        # At light load the eigenvectors nearly coincide. Their small first entries, and the coefficient of
        # r(s), are therefore taken from exact relations: the first row of the matrix, and D(s, 0) = 1 - rho.
        coupled = rate * (law.alpha @ vectors[..., 1:, :])
        coefficients = np.linalg.solve(vectors, start[..., None])[..., 0]
        coefficients[..., :-1] *= coupled[..., :-1] / (s[..., None] + rate - exponents[..., :-1])
        coefficients[..., -1] = self.idle - coefficients[..., :-1].sum(axis=-1)
        return exponents, coefficients, rate - coupled[..., -1] / vectors[..., 0, -1]

    def root(self, s: complex) -> complex:
        return complex(s + self.modes(np.array(s))[2]) if s else 0j

    def _scaled(self, s: complex, x: Floats) -> tuple[complex, Any]:
        exponents, coefficients, _ = self.modes(np.array(s))
        return exponents[-1], np.exp(np.outer(x, exponents - exponents[-1])).dot(coefficients)

    def _size_rule(self, roots: Any) -> tuple[Floats, Floats]:
        """Return nodes, and weights with the density, that resolve 1 / D for these values of r(s).

        From its first turn on, 1 / D has poles beside the sizes, whose distance grows as it is damped.
        """
        law, fastest, damping = self.law, np.abs(roots).max(), max(roots.real.min(), 0.0)
        end, closeness = _NEGLIGIBLE_EXPONENT / (damping + 1e-300), min(max(2 * damping / fastest, 0.01), 1.0)
        widest = 1 / max(fastest / 16, sqrt(len(law.T)) / (4 * law.time_left.max()))
        finest = min(min(self.idle, closeness) / fastest, -1 / law.T.min())
        width = widest / 2 ** max(np.ceil(np.log2(widest / finest)), 0)
        moves = linalg.expm(law.T * width * np.append(gauss.FRACTIONS, 1)[:, None, None])
        edges, row, densities = [0.0], law.alpha, []
        while edges[-1] < end and row.sum() > 1e-18:
            if 2 * width <= min(widest, edges[-1], closeness * max(edges[-1], 4 / fastest)):
                width, moves = 2 * width, moves @ moves
            rows = row @ moves
            densities.append(rows[:-1].dot(law.exit_rates))
            edges.append(edges[-1] + width)
            row = rows[-1]
        nodes, widths = gauss.panel_rule(np.array(edges))
        return nodes.ravel(), (densities * widths * gauss.WEIGHTS).ravel()

    def mixed(self, s: Any) -> Any:
        """Return the transform over all sizes, at a vector of nonzero points."""
        exponents, coefficients, _ = self.modes(s)
        roots = exponents[:, -1]
        x, weights = self._size_rule(roots)
        found = np.empty(len(s), complex)
        for index, root in enumerate(roots):
            falling = np.exp(-root * x)
            others = coefficients[index, :-1].dot(np.exp(np.outer(exponents[index, :-1], x)))
            found[index] = (falling / (coefficients[index, -1] + others * falling)).dot(weights)
        return self.idle * found

    def lst_mixed(self, s: complex) -> complex:
        return complex(self.mixed(np.array([s]))[0]) if s else 1 + 0j

    def second_moment_mixed(self) -> float:
        """Integrate the tail of the first-come wait, which is phase-type, against E[max(size - u, 0)]."""
        law = self.law
        ladder = self.rate * solve(-law.T.T, law.alpha)
        waiting = law.T + np.outer(law.exit_rates, ladder)
        joint = linalg.solve_sylvester(waiting, law.T.T, -np.outer(np.ones(len(ladder)), law.time_left))
        return float(self.second_moment + 2 * ladder.dot(joint).dot(law.alpha)) / self.idle**2
