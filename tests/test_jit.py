"""The kernel cache is used from the second run on, and never when the code has changed."""

import os
import subprocess
import sys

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
def entry(x):
    return scaled(x) + OFFSET
print(entry(10))
"""


def test_an_edit_in_another_file_is_never_served_from_the_cache(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)

    def run(factor, offset):
        (tmp_path / "inner.py").write_text(INNER.format(factor=factor, offset=offset))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "outer.py"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        return int(done.stdout), "compiling" in done.stderr

    assert run(2, 0) == (20, True)
    assert run(2, 0) == (20, False)
    assert run(3, 1) == (31, True)
