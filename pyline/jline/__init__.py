"""LINE's Java packages, by their Java names. They hold no mathematics and need no JVM."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # reads __init__.pyi
