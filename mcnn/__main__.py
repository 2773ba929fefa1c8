"""`python -m mcnn` is the `mcnn` command."""

import sys

from mcnn.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
