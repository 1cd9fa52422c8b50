"""What jars that no registry holds were seen to return, so that the tests can check it without them.

`python -m conformance.jar_records FILE [FORMULA ...]` fills a record from the jar that LINE_JLINE_JAR names:
the named formulas, or else everything. It keeps the file's `about`, which says where that jar came from.
"""

import json
import sys
from pathlib import Path

import java_ref
import pyline
from conformance import pfqn_calls
from conformance.line_models import MODELS
from conformance.qsys import java_calls
from conformance.qsys.comparisons import SEEDS
from pyline.files import atomic_path
from pyline.java import jvm

MEASURES = ("QLen", "Util", "RespT", "Tput")
_PRODUCT_FORM = ("LCFSPR", "RAND", "load dependence", "switching on links")
SOLVES = [
    *(("CTMC", "default", name) for name in ("HOL", "DPS", "GPS", "SIRO", "M/E2/2/5", *_PRODUCT_FORM)),
    *((solver, "exact", name) for solver in ("MVA", "NC") for name in ("switching node", *_PRODUCT_FORM)),
]


def load(name):
    return json.loads((Path(java_ref.__file__).parent / name).read_text(encoding="utf-8"))


def means(solver, method, name, lang="python"):
    result = getattr(pyline, solver)(MODELS[name](pyline), method, lang=lang, verbose=False).avg()
    return {measure: table.tolist() for measure, table in zip(MEASURES, result, strict=False)}


def _formulas(jar, names):
    record = {}
    for name in names:
        if method := java_calls.their_method(jar, name):
            calls = [java_calls.java_arguments(name, seed) for seed in SEEDS]
            record[name] = [[call, java_calls.fields_of(method(*call))] for call in calls]
    return record


def _everything(jar):
    return {
        "version": jar.generation.version,
        "highest_goes_first": jar.generation.highest_goes_first,
        "qsys": _formulas(jar, java_calls.IN_OLD_JAR + java_calls.IN_NEWER_JARS),
        "pfqn": {name: pfqn_calls.their_fields(jar, name) for name in pfqn_calls.CALLS},
        "networks": {
            f"{solver} {name}": means(solver, method, name, "java") for solver, method, name in SOLVES
        },
    }


def main(path, *formulas):
    jar, about = jvm.start(), json.loads(Path(path).read_text(encoding="utf-8"))["about"]
    record = {"about": about} | ({"qsys": _formulas(jar, formulas)} if formulas else _everything(jar))
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(record, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
