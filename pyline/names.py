"""What `from pyline import *` gives: LINE's top-level names."""

from pyline import distributions, gallery, model, solvers, unsupported
from pyline.distributions import *  # noqa: F403
from pyline.errors import LineError
from pyline.gallery import *  # noqa: F403
from pyline.model import *  # noqa: F403
from pyline.solvers import *  # noqa: F403
from pyline.unsupported import *  # noqa: F403

__all__ = ["LineError"]
__all__ += distributions.__all__
__all__ += gallery.__all__
__all__ += model.__all__
__all__ += solvers.__all__
__all__ += unsupported.__all__
