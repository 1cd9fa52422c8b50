"""A write that fails or is stopped leaves the old file, and nothing else."""

import pytest

from pyline.errors import InputError
from pyline.files import atomic_path


def test_ctrl_c_keeps_the_old_file(tmp_path):
    target = tmp_path / "plan.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_missing_folder_is_named(tmp_path):
    with (
        pytest.raises(InputError, match="nowhere does not exist"),
        atomic_path(tmp_path / "nowhere" / "plan.csv"),
    ):
        pass
