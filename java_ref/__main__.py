"""`python -m java_ref` obtains the pinned jar and prints its path."""

import sys

from java_ref import SetupError, pinned_jar

try:
    print(pinned_jar())
except SetupError as error:
    sys.exit(f"java_ref: {error}")
