"""Work on a thread of its own gives the caller its result, or whatever it raised."""

import pytest

from pyline.progress import interruptibly


def test_the_result_comes_back():
    assert interruptibly(lambda: 42) == 42


@pytest.mark.parametrize("kind", [AttributeError, MemoryError, SystemExit, KeyboardInterrupt, GeneratorExit])
def test_no_exception_is_lost(kind):
    def fail():
        raise kind("the cause")

    with pytest.raises(kind, match="the cause"):
        interruptibly(fail)
