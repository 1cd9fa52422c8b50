"""`python -m pyline` is the `pyline` command."""

import sys

from pyline.cli import main

if __name__ == "__main__":
    sys.exit(main())
