"""Finding the arrays inside a result, to check that nobody else can write to them."""

import numpy as np
import pandas as pd
from scipy import sparse


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif sparse.issparse(value):
        yield value.data
    elif isinstance(value, pd.DataFrame):
        yield from (value[column].to_numpy() for column in value.select_dtypes("number"))
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)
    elif type(value).__module__.startswith("pyline.") and not hasattr(value, "model"):
        yield from arrays_in(getattr(value, "__dict__", None))


def shared_arrays(value, others):
    """The arrays in `value` that a write, on either side, would change together with one in `others`."""
    theirs = list(arrays_in(others))
    return [
        ours
        for ours in arrays_in(value)
        if any((ours.flags.writeable or a.flags.writeable) and np.shares_memory(ours, a) for a in theirs)
    ]
