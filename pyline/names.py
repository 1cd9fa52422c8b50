"""What `from pyline import *` gives: LINE's top-level names."""

from pyline import distributions, model, solvers
from pyline.distributions import *  # noqa: F403
from pyline.errors import LineError
from pyline.model import *  # noqa: F403
from pyline.solvers import *  # noqa: F403

__all__ = ["LineError"]
__all__ += distributions.__all__
__all__ += model.__all__
__all__ += solvers.__all__
