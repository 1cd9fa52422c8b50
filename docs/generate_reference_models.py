"""Run every reference model, and write docs/reference-models.md from the results."""

from pathlib import Path

from pyline import reference
from pyline.files import atomic_path
from pyline.reference.cases import TOLERANCE

PAGE = Path(__file__).with_name("reference-models.md")

TEMPLATE = """\
# Reference models

pyline bundles models whose exact answers are known, so that you can watch its engines hit them.
`pyline reference` runs them all, and `pyline reference NAME` runs one.
`python docs/generate_reference_models.py` writes this page; every number on it comes from that run.

## Results

{results}

Each interval is Student's t over independent replications, and its half-width is given as a share of the
value. The widest is {widest:.2%}. A model that is not random has no interval; it is inside if it is
within a relative {tolerance:g} of the exact value.

{hits} of the {intervals} intervals hold the exact value. One such interval in twenty misses by chance, so a
table of this size has at least one miss {chance:.0%} of the time. Every model runs with the default seed, and
a miss stays on the page: seeds are never picked to hide one. To tell chance from a fault, run the row again
with another seed and more replications. A chance miss goes away, and a real error stands out more.

## The models

{models}

## Options

| Option | Meaning |
|---|---|
| `--replications` | how many independent runs |
| `--warmup` | the model time that each run discards first |
| `--run-length` | the model time that it then measures |
| `--seed` | the same seed gives the same row, on any number of cores |

A row's command shows the options that apply to it. For a quantity at the end of the run, and for the
tank, the exact value follows the run length. The other exact values are for the long run, so a short
run or warm-up misses them.

```sh
pyline reference mm1 --replications 10 --run-length 20000 --warmup 500 --seed 7
```

From Python, `table` returns a DataFrame:

```python
>>> from pyline import reference
>>> reference.table("logistic", "tank")["inside"].tolist()
[True, True, True]

```

## What agreement does not show

- **Small errors.** A bias well below the half-width would go unseen.
- **Other models.** These have exact answers because they are simple. They say little about combinations of
  features that they lack, such as priorities with class switching.
- **Other measures.** A right mean does not prove a right variance, percentile or tail.
- **Your own run length.** Heavier loads and heavier tails need far longer runs and warm-ups than these.
- **Your model's fit.** A simulator can solve a model correctly, and the model still be wrong about the world.

The exact values are checked too: `tests/reference` derives each a second way, with sympy, a summed chain or
numerical integration. It repeats every run, and fails if this page is stale or if a value is further off than
chance allows over the whole table.
"""


def markdown(rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def page(rows: list[reference.Row]) -> str:
    random = [row for row in rows if row.half_width is not None]
    results = [
        {"Model": reference.CASES[row.name].title, **row.cells(), "Command": f"`{row.command}`"}
        for row in rows
    ]
    models = [
        {
            "Name": f"`{case.name}`",
            "Model": case.description,
            "Engine": case.engine,
            "Exact value from": case.source,
        }
        for case in reference.CASES.values()
    ]
    return TEMPLATE.format(
        results=markdown(results),
        models=markdown(models),
        widest=max(row.half_width / row.value for row in random),
        tolerance=TOLERANCE,
        hits=sum(row.inside for row in random),
        intervals=len(random),
        chance=1 - 0.95 ** len(random),
    )


if __name__ == "__main__":
    text = page([row for name in reference.CASES for row in reference.run(name)])
    with atomic_path(PAGE) as scratch:
        scratch.write_text(text, encoding="utf-8")
