"""`python run.py dataset=Adiac` is `mcnn run dataset=Adiac`."""

import sys

from mcnn.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
