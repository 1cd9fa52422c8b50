"""The tight bound on the mean wait."""

import pytest

from pyline.api import qsys


@pytest.mark.parametrize("rho", [0.95, 0.9613])
def test_the_integrated_tail_of_the_extremal_bound_matches_its_series(rho):
    quick, summed = (
        qsys.qsys_gig1_bnds_extremal(rho, 1, 1, 1, N=terms)["upperBound"] for terms in (2000, 10**6)
    )
    assert quick == pytest.approx(summed, rel=1e-7)
