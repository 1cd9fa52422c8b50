"""The event-driven engine that follows individual jobs.

`builder` (for a network) and `trace` lay out the arrays of `records`, `engine` keeps their buffers full, and
`loop` is the compiled entry point. It takes each job through the `stages`, and `servers` serve it.
"""

from pyline.engines.jobs.builder import LOWERINGS, Builder
from pyline.engines.jobs.features import balking, patience, retrial, schedule  # noqa: F401 (they register)

__all__ = ["LOWERINGS", "Builder"]
