"""Whatever the input, each reader and parser gives a sound result or one of pyline's own errors."""

import contextlib
import datetime
import io
import json
import math
from itertools import product

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from pyline import staffing
from pyline.errors import InputError, LineError
from pyline.staffing import units
from pyline.staffing.search.shifts import parse_shift
from pyline.staffing.targets import parse_targets

WORDS = "4 80 0 1e3 1e999 0.5 . , ; : / % - + = <= s m h min 4:12 wait abandon nan inf break cost \u0664"
PHRASES = st.lists(st.sampled_from([*WORDS.split(), " "]), max_size=7).map("".join) | st.text(max_size=12)
HEADERS = (
    "Time|Date|Calls|AHT|agents|scheduled|minutes|end|Hour|Mon|2024-01-31|length|cost|breaks|wait s|outcome|"
)
CELLS = (
    "09:00|09:30|10:00|00:00|24:00|9999:00|9:00 PM|09:00-09:00|2024-01-31|2024-01-31 09:00|2024-10-27 02:00|"
    "1901-01-01T09:00:07+99:99|2149-12-31 23:59:59|01/02/2024|Tue|0|5|7|2.5|1,523|1.523|"
    "-1|1e14|1e-300|nan|4:12|8h|"
    '2h+1h|closed|Total|abandoned|"|\u0664||'
)


@st.composite
def tables(draw):
    """Plausible rows, a few of whose cells are spoilt."""
    header = ["Time", *draw(st.lists(st.sampled_from(HEADERS.split("|")), min_size=1, max_size=3))]
    day = draw(st.sampled_from(["", "Mon ", "2024-10-27 "]))
    rows = [header] + [
        [f"{day}{hour:02}:00", *"579"[: len(header) - 1]] for hour in range(draw(st.integers(0, 4)))
    ]
    for _ in range(draw(st.integers(0, 4))):
        row = draw(st.sampled_from(rows))
        row[draw(st.integers(0, len(row) - 1))] = draw(st.sampled_from(CELLS.split("|")))
    separator = draw(st.sampled_from(",;\t"))
    return "\n".join(separator.join(row) for row in rows).encode()


FILES = tables() | tables() | st.binary(max_size=40)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@settings(max_examples=200)
@given(PHRASES)
def test_parsers(text):
    with contextlib.suppress(LineError):
        assert 0 < units.seconds("duration", text) < math.inf
        assert not text.strip().isdigit()
    with contextlib.suppress(LineError):
        assert 0 <= units.share("share", text) <= 1
    with contextlib.suppress(LineError):
        assert parse_shift(text).cost > 0
    with contextlib.suppress(LineError):
        assert all(0 <= target.bound < math.inf for target in parse_targets(text))


@given(st.integers(0, 99), st.integers(0, 59), st.integers(1, 59), st.integers(1, 999))
def test_every_spelling_of_a_duration_and_a_target_means_the_same(hours, minutes, seconds, permille):
    total = 3600 * hours + 60 * minutes + seconds
    for text in (
        f"{hours}:{minutes:02}:{seconds:02}",
        f"{total // 60}:{seconds:02}",
        f"{hours}H {minutes}min{seconds}s",
    ):
        assert units.seconds("duration", text) == total
        targets = parse_targets(f"{permille / 10}% in {text}; ASA < {text}")
        assert (
            parse_targets(targets)
            == targets
            == parse_targets([f"{permille / 10}%/{total}s", f"wait={total}s"])
        )


@settings(max_examples=200)
@given(
    FILES,
    st.sampled_from(["auto", "calls"]),
    st.sampled_from(["error", "zero"]),
    st.sampled_from([None, "day"]),
)
def test_the_demand_reader(folder, content, layout, missing, average):
    (folder / "calls.csv").write_bytes(content)
    with contextlib.suppress(LineError):
        demand = staffing.read_demand(folder / "calls.csv", layout=layout, missing=missing, average=average)
        assert (demand.calls >= 0).all()
        assert (demand.lengths > 0).all()
        assert demand.opens[0]
        assert len(demand.starts()) == demand.begins.sum()


@st.composite
def exports(draw):
    """A file in one of many forms, perhaps spoilt, and the calls that were written into it."""
    shape = draw(st.sampled_from(["long", "queues", "wide", "across", "log"]))
    day_form = draw(st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%a", "%Y%m%d"]))
    time_form = draw(st.sampled_from(["%H:%M", "%I:%M %p", "%I:%M", "%H%M", "%H.%M", "%H:%M:%S"]))
    first = datetime.datetime(2024, 1, draw(st.integers(10, 14)), draw(st.integers(0, 19)))
    days = [f"{first + datetime.timedelta(day):{day_form}}" for day in range(draw(st.integers(1, 3)))]
    times = [f"{first + datetime.timedelta(hours=n):{time_form}}" for n in range(draw(st.integers(2, 4)))]
    counts = {key: draw(st.integers(0, 3 if shape == "log" else 3000)) for key in product(days, times)}
    separator, grouping = draw(st.sampled_from([(",", ""), (";", ""), (";", "."), ("\t", ","), ("\t", " ")]))
    shown = {key: f"{count:,}".replace(",", grouping) for key, count in counts.items()}
    note = st.sampled_from(["", "", "ok", "Total Care", "average day", '"open', '5"', "closed"])
    header, *rows = {
        "long": lambda: [
            ["Date", "Time", "Calls", "Note"],
            *([*key, shown[key], draw(note)] for key in shown),
        ],
        "queues": lambda: [
            ["Queue", "Date", "Time", "Offered", "Offered load"],
            *([*row, "7"] for key in shown for row in (["Total Care", *key, shown[key]], ["B", *key, "0"])),
        ],
        "wide": lambda: [["Time", *days], *([time, *(shown[day, time] for day in days)] for time in times)],
        "across": lambda: [["Date", *times], *([day, *(shown[day, time] for time in times)] for day in days)],
        "log": lambda: [
            ["Date", "Time", "Outcome", "Note"],
            *([*key, "Answered", draw(note)] for key, count in counts.items() for _ in range(count)),
        ],
    }[shape]()
    if shape == "wide":
        header[-1] = draw(st.sampled_from(["{}", "{}", "{} (est.)", "{}?", "Holiday"])).format(header[-1])
    rows = draw(st.permutations(rows))
    for extra in draw(st.lists(st.sampled_from([[], header, ["Total", "", "99"], ["Page 2"]]), max_size=2)):
        rows.insert(draw(st.integers(0, len(rows))), extra)
    title = draw(st.sampled_from([[], [["Calls report"], []], [["Run", "2024-02-01 08:15"]]]))
    return "\n".join(map(separator.join, [*title, header, *rows])), sum(counts.values())


@settings(max_examples=300)
@given(exports(), st.sampled_from(["error", "zero", "closed"]))
def test_whatever_is_accepted_conserves_the_calls(folder, export, missing):
    text, calls = export
    (folder / "calls.csv").write_text(text)
    try:
        reading = staffing.inspect(folder / "calls.csv", missing=missing)
    except InputError:
        event("refused")
        return
    assert reading.demand.calls.sum() == calls
    again = staffing.inspect(folder / "calls.csv", layout=reading.layout)
    assert (again.layout, again.summary) == (reading.layout, reading.summary)


@settings(max_examples=150)
@given(FILES)
def test_the_plan_and_shift_readers(folder, content):
    (folder / "plan.csv").write_bytes(content.replace(b"Calls", b"agents"))
    with contextlib.suppress(LineError):
        plan = staffing.read_plan(folder / "plan.csv")
        assert (plan["scheduled"] >= plan["agents"]).all()
        assert (plan["minutes"] > 0).all()
    with contextlib.suppress(LineError):
        assert all(shift.cost > 0 for shift in staffing.read_shifts(folder / "plan.csv"))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(CELLS.split("|")),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("agents"), inner),
    max_leaves=3,
)


@given(
    st.lists(
        st.fixed_dictionaries({}, optional=dict.fromkeys(["start", "agents", "minutes"], VALUES)), max_size=3
    )
)
def test_json_plans(folder, rows):
    (folder / "plan.json").write_text(json.dumps({"format": "pyline-staffing", "version": 1, "rows": rows}))
    with contextlib.suppress(LineError):
        assert (staffing.read_plan(folder / "plan.json")["agents"] >= 0).all()


@pytest.fixture(scope="module")
def intact():
    stream = io.BytesIO()
    staffing.Demand.from_counts([3, 4], "1h").to_frame().to_excel(stream, index=False)
    return stream.getvalue()


@given(st.integers(0, 10**6), st.binary(min_size=1, max_size=4))
def test_damaged_workbooks(folder, intact, position, damage):
    position %= len(intact)
    (folder / "calls.xlsx").write_bytes(intact[:position] + damage + intact[position + len(damage) :])
    with contextlib.suppress(LineError):
        assert staffing.read_demand(folder / "calls.xlsx").calls.tolist() == [3, 4]
