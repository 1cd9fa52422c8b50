"""LINE's gallery of small models, with its names and parameters: `gallery_mm1()` returns a Network."""

from pyline.gallery.networks import *  # noqa: F403
from pyline.gallery.single_queues import *  # noqa: F403

__all__ = [name for name in dir() if name.startswith("gallery_")]
