"""One-line builders, the gallery, and the names of what pyline lacks."""

import pytest

import pyline
from pyline import CTMC, Network, gallery, unsupported
from pyline.errors import InputError, UnsupportedError


def test_a_class_skips_a_station_where_it_has_no_demand():
    assert Network.tandem_ps([1, 1], [[0.1, 0], [0.2, 0.3]]).struct().visits[1:].tolist() == [[1, 0], [1, 1]]
    assert Network.cyclicPs([1, 1], [[0.1, 0], [0.2, 0.3]]).struct().visits.tolist() == [[1, 0], [1, 1]]


def test_a_closed_cluster_shares_its_jobs_equally():
    solver = CTMC(Network.cluster_closed([1], [2], [[1], [3]], ["FCFS", "PS"]))
    assert solver.avg_qlen().ravel() == pytest.approx([2 / 4, 0.5 / 4, 1.5 / 4])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Network.tandem_ps([1], [[1, 2]]), "lambda_rates"),
        (lambda: Network.tandem([1], [[1], [2]], ["PS"]), "strategies"),
        (lambda: Network.cyclic_ps([1], [[-1]]), "D"),
        (lambda: Network.cyclic_ps([1], [[0]]), "no positive demand"),
        (lambda: Network.cyclic_ps_inf([1], [[1]], [[1, 2]]), "Z"),
        (lambda: Network.cluster_ps([1], [[1], [1]], S=[1]), "S"),
        (pyline.gallery_replayerm1, "filename"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize(
    ("name", "loads"),
    [
        ("erlerl1", [0.5, 0]),
        ("erlerl1_reentrant", [0.1, 0.05]),
        ("mm1_feedback", [0.75]),
        ("mm1_multiclass", [4 / 15, 0.6]),
    ],
)
def test_the_gallery_models_that_line_gets_wrong(name, loads):
    sn = getattr(gallery, f"gallery_{name}")().struct()
    assert (sn.arrival_rates[sn.chain_of] * sn.visits * sn.means)[1] == pytest.approx(loads)


def test_names_outside_the_scope_say_so():
    with pytest.raises(UnsupportedError, match=r"Cache .* caches"):
        pyline.Cache(Network(), "cache", 10, 2)
    with pytest.raises(UnsupportedError, match="fork-join"):
        _ = pyline.JoinStrategy.STD
    assert len(set(pyline.__all__)) == len(pyline.__all__), "a name is both supported and listed as absent"
    assert set(unsupported.__all__) < set(pyline.__all__)
