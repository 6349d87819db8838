"""`python -m lmsenh` is the `lmsenh` command."""

from lmsenh.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
