"""The `lmsenh` command, and `python -m lmsenh`."""

import os
import signal


def _leave(number: int, _: object) -> None:
    os.write(2, b"lmsenh: interrupted\n")
    os._exit(128 + number)


def main() -> int:
    """Until `program.run_main` starts the work, and after it, Ctrl-C has nothing to clean up."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a shell's background job ignores it
        signal.signal(signal.SIGINT, _leave)
    from lmsenh import cli

    return cli.main()


if __name__ == "__main__":
    raise SystemExit(main())
