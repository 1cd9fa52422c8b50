"""The kernel cache is used from the second run on, is never stale, and never breaks a run."""

import os
import subprocess
import sys

import pytest

INNER = """
from pyline.jit import jitable
OFFSET = {offset}
@jitable
def scaled(x):
    return {factor} * x
"""
OUTER = """
from inner import OFFSET, scaled
from pyline.jit import kernel
@kernel
def first(x):
    return scaled(x) + OFFSET
@kernel
def second(x):
    return scaled(x) + OFFSET
@kernel
def third(x):
    return scaled(x) + OFFSET
"""


@pytest.fixture
def run(tmp_path):
    """Run a program, and return the number that it prints and whether it compiled."""
    (tmp_path / "outer.py").write_text(OUTER)

    def run(program="print(first(10))", factor=2, offset=0):
        (tmp_path / "inner.py").write_text(INNER.format(factor=factor, offset=offset))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", f"from outer import *\n{program}"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        return int(done.stdout), "compiling" in done.stderr

    return run


def test_an_edit_in_another_file_is_never_served_from_the_cache(run):
    assert run() == (20, True)
    assert run() == (20, False)
    assert run(factor=3, offset=1) == (31, True)


def test_an_edit_after_the_import_does_not_file_old_code_under_the_new_name(run):
    edit = f"open('inner.py', 'w').write({INNER.format(factor=3, offset=0)!r})"
    assert run(f"{edit}\nprint(first(10))") == (20, True)
    assert run(factor=3) == (30, True)


def test_damaged_files_are_compiled_again_and_replaced(run, tmp_path):
    program = "print(first(10) + second(10) + third(10))"
    assert run(program) == (60, True)
    emptied, truncated, altered = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    emptied.write_bytes(b"")
    truncated.write_bytes(truncated.read_bytes()[:1000])
    content = altered.read_bytes()
    altered.write_bytes(content[:1000] + bytes(2000) + content[3000:])
    assert run(program) == (60, True)
    assert run(program) == (60, False)


def test_a_full_disk_does_not_stop_the_run(run, tmp_path):
    pytest.importorskip("resource")
    no_room = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(f"{no_room}\nprint(first(10), end=''); print(int(first(0.5)))") == (201, True)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
