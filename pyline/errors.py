"""The exceptions that pyline raises on purpose."""


class LineError(RuntimeError):
    """Base of every pyline error; LINE scripts catch it by this name."""


class InputError(LineError, ValueError):
    """An argument, a row of a file or a part of a model is invalid. The message names it."""


class UnstableError(InputError):
    """The queue has no steady state, and the result's shape has no place for infinity."""


class UnsupportedError(LineError):
    """The method cannot handle a feature. The message names it, and a method that can if there is one."""


class LimitError(LineError):
    """The job is past a stated limit of size."""


class ToleranceError(LineError, ArithmeticError):
    """A numerical method could not reach its tolerance."""
