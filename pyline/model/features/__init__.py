"""What a station may do beyond serving its jobs, one spec to a file."""

from pyline.model.features.balking import Balking
from pyline.model.features.patience import Patience
from pyline.model.features.retrial import Retrial
from pyline.model.features.schedule import ServerSchedule

__all__ = ["Balking", "Patience", "Retrial", "ServerSchedule"]
