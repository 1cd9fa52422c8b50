"""Building a network in one line, and saving and loading it as JSON."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import pyline
from benchmarks.harness import Case, import_line


def build(lib, stations, classes):
    demands = np.random.default_rng(1).uniform(0.1, 1, (stations, classes))
    return lib.Network.cyclic_ps(np.full(classes, 2), demands)


def cases():
    line = import_line()
    with tempfile.TemporaryDirectory() as folder:
        for stations, classes in [(2, 1), (10, 4), (100, 4)]:
            size, path = f"{stations} stations, {classes} classes", str(Path(folder, "model.json"))
            ours, theirs = build(pyline, stations, classes), build(line, stations, classes)
            pyline.save_model(ours, path)
            for name, our_work, their_work in [
                (
                    "cyclic_ps",
                    partial(build, pyline, stations, classes),
                    partial(build, line, stations, classes),
                ),
                ("load_model", partial(pyline.load_model, path), partial(line.load_model, path)),
                (
                    "save_model",
                    partial(pyline.save_model, ours, path),
                    partial(line.save_model, theirs, path),
                ),
            ]:
                yield Case(f"{name}, {size}", our_work, {"LINE": their_work})
