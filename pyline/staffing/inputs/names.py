"""What the name of a column says: its role, and its unit."""

from __future__ import annotations

import functools
import re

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
    "minutes": (("minutes",), ""),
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
    "wait": (("wait waiting waited",), f"{_SPAN} queue caller customer"),
    "outcome": (("outcome", "status result", "disposition"), "final code"),
    "queue": (("queue skill split team site channel campaign department",), "name id group"),
    "agents": (("agents",), ""),
}
# Words of columns that hold neither the calls offered, nor their mean handle time, nor their start.
_OTHER = (
    "id percent pct max maximum longest minimum shortest cumulative cum running ytd load erlangs rate "
    "ratio sl sla level asa speed occupancy outbound outgoing out transfer transferred transfers agents "
    "staff scheduled ring ringing alert ivr code end ending exit answer answered handled abandon abandoned "
    "abandons aban lost missed talk hold wrap wait waiting duration length target goal"
)


@functools.lru_cache(maxsize=10_000)
def words(name: str) -> frozenset[str]:
    """Split "CallsOffered" or "calls_offered (30 min)" into words, with one word for each known phrase."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("%", " percent ")).lower()
    text = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"['\u2019]s\b|\[?\b[hm]+\]?(:mm|:ss)+", "", spaced)))
    for phrase, word in _PHRASES.items():
        text = re.sub(phrase, word, text)
    return frozenset(text.split())


def rank(name: str, role: str) -> int | None:
    """Return how well the whole name fits a role, with 0 the best, or None if any word does not fit."""
    tiers, others = _ROLES[role]
    if words(name) <= {*_ANY_ROLE, *others.split(), *" ".join(tiers).split()}:
        return next((index for index, tier in enumerate(tiers) if has(name, tier)), None)
    return None


def has(name: str, wanted: str) -> bool:
    return not words(name).isdisjoint(wanted.split())


def mentions(name: str, role: str) -> bool:
    """Whether a name has a key word of the role, and none that rules the column out."""
    return has(name, " ".join(_ROLES[role][0])) and not is_other(name)


def is_other(name: str) -> bool:
    return has(name, _OTHER)


def unit(name: str) -> str | None:
    """Return the unit of a duration: in brackets, as a format, or as the name's first or last word."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    if shown := re.search(r"\b([hm])\1?\]?:(mm|ss)\b", text):
        return {"h": "h:mm", "m": "m:ss"}[shown[1]]
    for pattern in (
        r"[(\[](?:in )?(\w+)\.?[)\]]",
        r"(?<!\d|')(?<!\d )(?<!per )(?<!by )(?<!half )\b(\w+)\.?$",
        r"^(\w{4,}s) ",
    ):
        for word in re.findall(pattern, text):
            if word in UNIT_SECONDS:
                return word
    return None


def rate_unit(name: str) -> str | None:
    """Return the "hour" of "Calls per hour", or the "30 min" of "Calls/30 min"."""
    found = re.search(r"(?:\bper|/) ?(\d* ?(?:h|hr|hours?|mins?|minutes?))\b", name.lower().replace("_", " "))
    return found[1] if found else None
