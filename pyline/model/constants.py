"""LINE's enumerations, with its numeric values."""

from enum import IntEnum
from typing import Any, TypeVar

from pyline import checks, stubs
from pyline.spelling import Spelled

Member = TypeVar("Member", bound=IntEnum)


class SchedStrategy(IntEnum):
    """Scheduling disciplines. `model.disciplines` defines those that pyline supports."""

    FCFS = 0
    LCFS = 1
    LCFSPR = 2
    LCFSPI = 3
    PS = 4
    DPS = 5
    GPS = 6
    INF = 7
    RAND = 8
    HOL = 9
    SEPT = 10
    LEPT = 11
    SIRO = 12
    SJF = 13
    LJF = 14
    POLLING = 15
    EXT = 16
    LPS = 17
    SETF = 18
    DPSPRIO = 19
    GPSPRIO = 20
    PSPRIO = 21
    FCFSPR = 22
    EDF = 23
    FORK = 24
    JOIN = 25
    REF = 26
    EDD = 27
    SRPT = 28
    SRPTPRIO = 29
    LCFSPRIO = 30
    LCFSPRPRIO = 31
    LCFSPIPRIO = 32
    FCFSPRPRIO = 33
    FCFSPIPRIO = 34
    FCFSPRIO = 35
    FSP = 36
    PAS = 37
    OI = 38
    PSJF = 39
    FB = 40
    LAS = 41
    LRPT = 42
    FCFSPI = 43
    SIROPR = 100  # not in LINE


class RoutingStrategy(IntEnum):
    """How a node picks a job's next node."""

    DISABLED = -1
    RAND = 0
    PROB = 1
    RROBIN = 2
    WRROBIN = 3
    JSQ = 4
    FIRING = 5
    SQ = 6
    SDR = 7


class DropStrategy(IntEnum):
    """What happens to a job that finds a station full."""

    WAITQ = -1
    DROP = 1
    BAS = 2
    BBS = 3
    RSRD = 4
    RETRIAL = 5
    RETRIAL_WITH_LIMIT = 6


class BalkingStrategy(IntEnum):
    """What an arriving job looks at before it joins."""

    QUEUE_LENGTH = 1
    EXPECTED_WAIT = 2
    COMBINED = 3


class NodeType(IntEnum):
    SOURCE = 0
    SINK = 1
    QUEUE = 2
    DELAY = 3
    ROUTER = 7
    CLASSSWITCH = 8


class VerboseLevel(IntEnum):
    SILENT = 0
    STD = 1
    DEBUG = 2


def member(name: str, value: Any, kind: type[Member]) -> Member:
    """Accept a member of the enumeration, its name in any letter case, or its number."""
    if isinstance(value, kind):
        return value
    if type(value) in (int, bool) and value in list(kind):
        return kind(value)
    return kind[checks.choice(name, getattr(value, "name", value), kind.__members__)]


class GlobalConstants(stubs.GlobalConstants, Spelled):
    """LINE's process-wide settings. Only the verbosity has an effect; pyline has no absolute thresholds."""

    verbose = VerboseLevel.STD
    Zero, FineTol, CoarseTol, Immediate = 1e-14, 1e-8, 1e-3, 1e8

    @classmethod
    def set_verbose(cls, level: VerboseLevel | bool | str) -> None:
        cls.verbose = member("level", level, VerboseLevel)
