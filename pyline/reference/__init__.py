"""Models whose exact answers are known, bundled so that anyone can watch the engines hit them."""

from pyline.reference.cases import Row
from pyline.reference.catalogue import CASES, run, table

__all__ = ["CASES", "Row", "run", "table"]
