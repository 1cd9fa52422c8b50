"""Sweeps and replications: on threads, on a Dask cluster, and under Ctrl-C."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyline as pl
from pyline import Erlang, Exp, ggk
from pyline.api.qsys import erlang_c
from pyline.errors import InputError
from tests.engines.jobs.models import single_station

STUDIES = {
    "LDES": lambda **where: _replicate(pl.LDES, pl.Lognormal(0, 0.5), **where),
    "SSA": lambda **where: _replicate(pl.SSA, Erlang(2, 2), method="nrm", **where),
    "sweep": lambda **where: (
        ggk.sweep(["SIRO", "SRPT"], [0.5, 0.8], jobs=2000, replications=3, **where)
        .table.drop(columns="discipline")
        .to_numpy()
    ),
}


def _replicate(solver, service, **options):
    model, _ = single_station("FCFS", [Exp(0.5)], [service])
    return solver(model, samples=10_000, replications=4, seed=7, verbose=False, **options).avg()


def test_a_sweep_matches_erlang_c_and_pairs_its_runs():
    table = ggk.sweep(["FCFS", "LCFS", "SRPT"], [0.5, 0.8], servers=[1, 3], jobs=20_000).table
    blind = table[table["discipline"] != "SRPT"]
    servers, offered = blind["servers"].to_numpy(), (blind["servers"] * blind["load"]).to_numpy()
    truth = 1 + erlang_c(servers, offered) / (servers - offered)
    assert (abs(blind["mean_response"] - truth) < 2 * blind["mean_response_hw"]).all()
    assert (blind["difference_hw"] < blind["mean_response_hw"]).all()
    srpt = table[table["discipline"] == "SRPT"]
    assert (srpt["difference"] + srpt["difference_hw"] < 0).all()


def test_a_sweep_over_classes():
    study = ggk.sweep(
        ["HOL", "SEPT", "DPS", "GPS"], 0.5, sizes=[Exp(2), Exp(0.5)], mix=[2, 1], weights=[3, 1], jobs=20_000
    )
    hol, sept = study.table["mean_response"][:2]
    residual = 0.5 * (2 / 3 * 0.5 + 1 / 3 * 8) / 2
    assert hol == sept
    assert_allclose(hol, 1 + residual / (5 / 6) * (2 / 3 + 1 / 3 / 0.5), rtol=0.03)


def test_a_sweep_plots_a_line_per_discipline(tmp_path):
    study = ggk.sweep(["FCFS", "PS"], [0.3, 0.6], servers=[1, 2], jobs=200, replications=2)
    figure = study.plot(tmp_path / "sweep.png")
    assert [len(axes.containers) for axes in figure.axes] == [2, 2]
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "change", [{"loads": [0.5, 1]}, {"loads": []}, {"sizes": 3}, {"mix": [1, 2]}, {"replications": 1}]
)
def test_a_sweep_names_a_bad_argument(change):
    with pytest.raises(InputError, match=next(iter(change))):
        ggk.sweep(**{"disciplines": "FCFS", "loads": 0.5} | change)


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_results_do_not_depend_on_the_workers(study):
    with ThreadPoolExecutor(3) as executor:
        assert_array_equal(study(executor=executor), study(workers=1))
    assert_array_equal(study(workers=2), study(workers=1))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "local_directory": tmp_path_factory.mktemp("dask"),
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_a_two_worker_dask_cluster_gives_the_same_results(study, client):
    expected, before = study(workers=1), client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert_array_equal(study(executor=client), expected)
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(after) == 2
    assert all(
        address.startswith("tcp://127.0.0.1:") and after[address] > before[address] for address in after
    )


ENDLESS = """
import signal
from pyline import *
signal.signal(signal.SIGINT, signal.default_int_handler)
model = Network("endless")
think = Delay(model, "think")
think.set_service(ClosedClass(model, "jobs", 5, think), Det(1))
model.add_link(think, think)
LDES(model, samples=1000, verbose=False).avg()
print("running", flush=True)
LDES(model, samples=10**11, replications=2).avg()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_replications():
    command = [sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "running\n"
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
