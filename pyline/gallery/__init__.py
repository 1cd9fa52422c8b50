"""LINE's gallery of small models, with its names and parameters: `gallery_mm1()` returns a Network."""

from pyline.gallery import networks, single_queues

_MODELS = {
    name: build
    for module in (single_queues, networks)
    for name, build in vars(module).items()
    if name.startswith("gallery_")
}
globals().update(_MODELS)
__all__ = sorted(_MODELS)
