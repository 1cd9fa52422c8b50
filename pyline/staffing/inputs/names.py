"""The vocabulary of exports: the roles and units in column names, totals, and outcomes."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterable

from pyline.staffing.units import UNIT_SECONDS

_IN_UNITS = r"(time|duration|s|secs?|seconds)\b"
_PHRASES = {
    rf"\b(service|ser) {_IN_UNITS}": "handle",
    rf"\b(queue|q) {_IN_UNITS}|\b{_IN_UNITS} in queue|^(avg |average )?time to answer": "wait",
    r"\bacd time": "talk",
    r"\b(after call work|wrap up|wrapup|acw)": "wrap",
    r"\b(exit|end|termination|disconnect) reason": "outcome",
    r"\b(time|check) in$": "entry",
    r"\b(time|check) out$": "exit",
    r"\batt$": "avg talk",
    r"^min\b(?= )": "minimum",
    r"^calls in queue|\bper agent|\bthousands": "ratio",
}
_ANY_ROLE = {*UNIT_SECONDS, "call", "of", "the", "in", "at", "per", "no", "n", "num", "number", "interval"}
_WHEN = "date time datetime timestamp stamp period local utc"
_STARTS = "start started starting begin beginning from arrival arrived entry entered offered received queued"
_SPAN = "time duration avg average mean total"
# For each role, its key words from the most telling down, and the other words that its name may have.
_ROLES = {
    "time": (
        (f"{_STARTS} admitted", "time timestamp datetime interval period slot hour zeit uhrzeit", "date"),
        f"{_WHEN} half vru",
    ),
    "date": (("date datum", "day weekday"), _STARTS),
    "end": (
        ("end ending ended to until stop finish exit departure departed discharge discharged left",),
        _WHEN,
    ),
    "answer": (("answer answered connect connected pickup", "ser service agent"), f"{_WHEN} start"),
    "calls": (
        (
            "offered offer",
            "arrivals received presented",
            "calls volume contacts attendance attendances demand forecast anrufe",
            "count inbound incoming",
        ),
        "total actual",
    ),
    "answered": (("answered answer handled acd",), "calls total"),
    "abandoned": (("abandoned abandon abandons aban abn lost missed",), "calls total is flag"),
    "handle": (("aht", "handle handling"), f"{_SPAN} talk hold wrap"),
    "talk": (("talk",), _SPAN),
    "hold": (("hold",), _SPAN),
    "wrap": (("wrap",), _SPAN),
    "duration": (("duration length stay los",), "total"),
    "wait": (("wait waiting waited",), f"{_SPAN} queue caller customer before to answer"),
    "outcome": (("outcome", "status result", "disposition"), "final code type"),
    "queue": (("queue skill split team site channel campaign department",), "name id group"),
    "agents": (("agents",), ""),
}
# Words of columns that hold neither the calls offered, nor their mean handle time, nor their start.
OTHER = (
    "id percent pct max maximum longest minimum shortest cumulative cum running ytd load erlangs rate "
    "ratio sl sla level asa speed occupancy outbound outgoing out transfer transferred transfers agents "
    "staff scheduled ring ringing alert ivr code end ending exit answer answered handled abandon abandoned "
    "abandons aban lost missed talk hold wrap wait waiting duration length target goal"
)
# Words that say what a column is. It cannot have a role to which one of them is foreign.
TELLING = f"{OTHER} time minutes aht handle handling date weekday start offered count reason name type"
TOTAL = re.compile(
    r"(?i)((grand|sub|daily|day)[ -]?)?(totals?|sum|summe|gesamt|average|avg|mean)\b:?|.* totals?:?$"
)
_OUTCOMES = {
    "abandoned": r"((caller|customer|short|long|queue) )*(abandon(ed)?|aban|abn|hang ?(up)?|hung( up)?|missed"
    r"|lost|unanswered|(no|not) answer(ed)?)( call| (in|while) \w+| by (caller|customer))?",
    "answered": r"(answer(ed)?|handled|connected|completed?|served|resolved|transferred)( by \w+)?|agent|ok",
    "skip": r"phantom",
}
_BY_WHOLE_NAME = ("time", "date", "end", "answer", "queue", "agents")


def _plain(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"['\u2019]s\b", "", spaced.lower())


@functools.lru_cache(maxsize=10_000)
def words(name: str) -> frozenset[str]:
    """Split "CallsOffered" or "calls_offered (30 min)" into words, with one word for each known phrase."""
    plain = re.sub(r"\[?\b[hm]+\]?(:mm|:ss)+|\d[ -]?min\b", "", _plain(name).replace("%", " percent "))
    text = " ".join(re.findall(r"[^\W\d]+", plain))
    for phrase, word in _PHRASES.items():
        text = re.sub(phrase, word, text)
    return frozenset(text.split())


def fit(name: str, role: str) -> tuple[bool, int] | None:
    """Return whether a name has words unknown to a role, and its key word's tier; None if it cannot fit."""
    tiers, others = _ROLES[role]
    unknown = words(name) - {*_ANY_ROLE, *others.split(), *" ".join(tiers).split()}
    if unknown and (role in _BY_WHOLE_NAME or not unknown.isdisjoint(TELLING.split())):
        return None
    return next(((bool(unknown), index) for index, tier in enumerate(tiers) if has(name, tier)), None)


def best(among: Iterable[str], role: str) -> list[str]:
    """Return the best fit among whole names, and any other name with a more telling key word."""
    fits = {name: found for name in among if (found := fit(name, role))}
    wholest = min(fits.values(), default=None)
    most_telling = min(fits.values(), key=lambda found: found[::-1], default=None)
    return [name for name in fits if fits[name] in (wholest, most_telling)]


def is_whole(name: str, role: str) -> bool:
    return (found := fit(name, role)) is not None and not found[0]


def outcome(text: str) -> str | None:
    """Return what a cell of a log says about how the call ended."""
    text = re.sub(r"[\W_]+", " ", text).strip()
    return next((kind for kind, pattern in _OUTCOMES.items() if re.fullmatch(pattern, text)), None)


def has(name: str, wanted: str) -> bool:
    return not words(name).isdisjoint(wanted.split())


def without_remark(name: str) -> str:
    """Return the "Fri" of "Fri (est.)" or "Fri*"."""
    return re.sub(r"\(.*\)|[*?]|T00:00:00", "", name).strip()


def unit(name: str) -> str | None:
    """Return the unit of a duration: a format such as hh:mm, the unit in brackets, or else the only one."""
    if shown := re.search(r"\b([hm])\1?\]?:(mm|ss|sec)\b", _plain(name).replace("min:", "m:")):
        return {"h": "h:mm", "m": "m:ss"}[shown[1]]
    text = re.sub(r"(\d|\bper|\bby|\bhalf)[ -]?[a-z]+|\b(minute|hour|day|week) (?=\w)", "", _plain(name))
    for part in (*re.findall(r"[(\[].*?[)\]]", text), text):
        if len(found := set(re.findall(r"\w+", part)) & UNIT_SECONDS.keys()) == 1:
            return found.pop()
    return None


def rate_unit(name: str) -> str | None:
    """Return the "hour" of "Calls per hour", or the "30 min" of "Calls/30 min"."""
    text = re.sub("quarter[ -]hour", "15 min", re.sub("half[ -]hour", "30 min", _plain(name)))
    found = re.search(r"(?:\bper|/) ?(\d* ?(?:h|hr|hours?|mins?|minutes?|s|sec|second))\b", text)
    return found[1] if found else None
