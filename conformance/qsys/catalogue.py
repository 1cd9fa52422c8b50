"""Every function's entry, by name."""

from conformance.qsys import matrix_inputs, scalar_inputs

CATALOGUE = {entry.name: entry for entry in (*scalar_inputs.ENTRIES, *matrix_inputs.ENTRIES)}
