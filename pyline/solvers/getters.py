"""Every view of a solver's steady-state means: arrays and tables by station, node, chain and system."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import UnsupportedError
from pyline.lazy import pd
from pyline.model import NetworkStruct, NodeType
from pyline.model.struct import Feature
from pyline.solvers.results import Averages, per_job
from pyline.solvers.tables import IndexedTable
from pyline.spelling import Spelled

Measures = dict[str, Floats]


class MeanGetters(Spelled):
    """QLen counts jobs in service too, Util is per server, RespT is per visit and ResidT per cycle.

    ArvR is the offered rate and Tput counts completions. Arrays are stations by classes, unless named so.
    """

    sn: NetworkStruct
    result: Averages

    def avg_qlen(self) -> Floats:
        return self.result.qlen.copy()

    def avg_util(self) -> Floats:
        return self.result.util.copy()

    def avg_respt(self) -> Floats:
        return self.result.respt.copy()

    def avg_tput(self) -> Floats:
        return self.result.tput.copy()

    def avg_arvr(self) -> Floats:
        return self.result.arvr.copy()

    def avg_residt(self) -> Floats:
        return self._per_cycle(self.result.respt)

    def avg_waitt(self) -> Floats:
        """The response time less the mean service time."""
        return np.maximum(self.result.respt - self.sn.means, 0.0)

    qlen, util, respt, tput, residt, waitt = avg_qlen, avg_util, avg_respt, avg_tput, avg_residt, avg_waitt

    def avg(self) -> tuple[Floats, ...]:
        """QLen, Util, RespT, Tput, ArvR and ResidT, in that order."""
        measures = self._by_station()
        return tuple(measures[name] for name in ("QLen", "Util", "RespT", "Tput", "ArvR", "ResidT"))

    def measures(self) -> Measures:
        """Every measure by its name: the six of `avg_table`, and any others that the method gives."""
        return self._by_station() | {name: values.copy() for name, values in self.result.extras.items()}

    def avg_table(self) -> IndexedTable:
        """One row for each station and class that has any traffic."""
        measures = self._by_station()
        return IndexedTable(self._rows("Station", self.sn.stationnames, measures))

    def avg_node(self) -> tuple[Floats, ...]:
        """QLen, Util, RespT, ResidT, ArvR and Tput, in the tables' order, for nodes by classes."""
        return tuple(self._by_node().values())

    def avg_node_table(self) -> pd.DataFrame:
        """As `avg_table`, with Routers, ClassSwitches and Sinks."""
        measures = self._by_node()
        return pd.DataFrame(self._rows("Node", self.sn.nodenames, measures))

    def avg_chain(self) -> tuple[Floats, ...]:
        """As `avg_node`, for stations by chains."""
        return tuple(self._by_chain().values())

    def avg_qlen_chain(self) -> Floats:
        return self._by_chain()["QLen"]

    def avg_util_chain(self) -> Floats:
        return self._by_chain()["Util"]

    def avg_respt_chain(self) -> Floats:
        return self._by_chain()["RespT"]

    def avg_residt_chain(self) -> Floats:
        return self._by_chain()["ResidT"]

    def avg_arvr_chain(self) -> Floats:
        return self._by_chain()["ArvR"]

    def avg_tput_chain(self) -> Floats:
        return self._by_chain()["Tput"]

    def avg_chain_table(self) -> IndexedTable:
        """One row for each station and chain."""
        measures = {name: values.ravel() for name, values in self._by_chain().items()}
        stations = np.repeat(self.sn.stationnames, self.sn.nchains).tolist()
        return IndexedTable(
            {"Station": stations, "Chain": self._chain_names() * self.sn.nstations, **measures}
        )

    def avg_sys_tput(self) -> Floats:
        """By chain: cycles through the reference station, or jobs that reach a Sink, per unit of time."""
        tput, sn = self.result.tput, self.sn
        cycles = tput[sn.refstat, range(sn.nclasses)] * sn.completes
        leaving = self._node_arrivals()[[kind is NodeType.SINK for kind in sn.nodetype]].sum(axis=0)
        return np.bincount(sn.chain_of, np.where(sn.njobs == inf, leaving, cycles)).astype(float)

    def avg_sys_respt(self) -> Floats:
        """By chain: the time for a whole cycle, think time included, or from Source to Sink."""
        jobs = np.bincount(self.sn.chain_of, self.result.qlen.sum(axis=0)).astype(float)
        return per_job(jobs, self.avg_sys_tput())

    def avg_sys(self) -> tuple[Floats, Floats]:
        return self.avg_sys_respt(), self.avg_sys_tput()

    def avg_sys_table(self) -> IndexedTable:
        """One row for each chain."""
        respt, tput = self.avg_sys()
        members = [f"({' '.join(self.sn.classnames[r] for r in chain)})" for chain in self.sn.inchain]
        return IndexedTable(
            {"Chain": self._chain_names(), "JobClasses": members, "SysRespT": respt, "SysTput": tput}
        )

    def _chain_names(self) -> list[str]:
        return [f"Chain{number + 1}" for number in range(self.sn.nchains)]

    def _per_cycle(self, per_visit: Floats) -> Floats:
        sn, result = self.sn, self.result
        visits = sn.visits
        depends_on_state = Feature.JSQ in sn.features or Feature.REDUCIBLE_ROUTING in sn.features
        if depends_on_state or not sn.follows_routes:  # only the solution knows
            cycles = np.bincount(sn.chain_of, result.tput[sn.refstat, range(sn.nclasses)])[sn.chain_of]
            visits = np.divide(result.arvr, cycles, out=visits.copy(), where=cycles > 0)
        return np.multiply(per_visit, visits, out=np.zeros(visits.shape), where=visits > 0)

    def _by_station(self) -> Measures:
        return {
            "QLen": self.avg_qlen(),
            "Util": self.avg_util(),
            "RespT": self.avg_respt(),
            "ResidT": self.avg_residt(),
            "ArvR": self.avg_arvr(),
            "Tput": self.avg_tput(),
        }

    def _node_arrivals(self) -> Floats:
        tput, sn = self.result.tput, self.sn
        for kind in sn.specs_by_kind:
            if not kind.follows_routes:
                raise UnsupportedError(
                    f"the flows between stations are unknown with {sn.features[kind]}; use avg_table"
                )
        arrivals = np.zeros((sn.nnodes, sn.nclasses))
        for pair, rate in sn.inflows({pair: tput[pair] for pair in sn.laws}).items():
            arrivals[pair] = rate
        return arrivals

    def _by_node(self) -> Measures:
        by_station, sn = self._by_station(), self.sn
        measures = {name: np.zeros((sn.nnodes, sn.nclasses)) for name in by_station}
        arrivals = measures["ArvR"] = self._node_arrivals()
        for (node, jobclass), route in sn.routes.items():
            for (_, leaves_as), share in zip(route.targets, route.probabilities, strict=True):
                measures["Tput"][node, leaves_as] += arrivals[node, jobclass] * share
        for name, values in by_station.items():
            measures[name][list(sn.station_to_node)] = values
        return measures

    def _by_chain(self) -> Measures:
        measures = {
            name: np.column_stack([values[:, chain].sum(axis=1) for chain in self.sn.inchain])
            for name, values in self._by_station().items()
        }
        measures["RespT"] = per_job(measures["QLen"], measures["Tput"])
        return measures

    def _rows(self, label: str, names: Sequence[str], measures: Measures) -> dict[str, Any]:
        rows, classes = np.nonzero(measures["QLen"] + measures["ArvR"] + measures["Tput"])
        return {
            label: [names[row] for row in rows.tolist()],
            "JobClass": [self.sn.classnames[jobclass] for jobclass in classes.tolist()],
            **{name: values[rows, classes] for name, values in measures.items()},
        }
