"""The main function of every program, which turns bad input, a full disk and signals into a message."""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lmsenh.errors import InputError


def positive(text: str) -> int:
    """The type of an option that counts something."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"takes a whole number from 1 up, not `{text}`")
    return int(text)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """SIGINT and SIGTERM raise an exception, so that the work cleans up."""
    raised: list[BaseException] = []

    def stop(number: int, _: object) -> None:
        raised.append(KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number))
        raise raised[-1]

    def again(lost: "sys.UnraisableHookArgs") -> None:
        """Send the signal again if its exception was lost in a destructor, or in a callback of FFmpeg or LLVM."""
        if lost.exc_value not in raised:
            return usual_hook(lost)
        number = signal.SIGINT if lost.exc_type is KeyboardInterrupt else signal.SIGTERM
        threading.Timer(0.01, os.kill, (os.getpid(), number)).start()

    numbers = [signal.SIGTERM, *[signal.SIGINT] * (signal.getsignal(signal.SIGINT) is not signal.SIG_IGN)]
    previous = {number: signal.signal(number, stop) for number in numbers}
    usual_hook, sys.unraisablehook = sys.unraisablehook, again
    try:
        yield
    except Exception:
        if raised:  # a library that is being imported turns it into an error of its own
            raise raised[0] from None
        raise
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in previous.items():
            signal.signal(number, handler)


def run_main(
    add_arguments: Callable[[argparse.ArgumentParser], None],
    run: Callable[[argparse.Namespace], int],
    argv: Sequence[str] | None = None,
    prog: str | None = None,
) -> int:
    """Parse, run, and return the exit status."""
    module = sys.modules[add_arguments.__module__]
    prog = prog or getattr(module.__spec__, "name", None)
    parser = argparse.ArgumentParser(prog=prog, description=module.__doc__, allow_abbrev=False)
    add_arguments(parser)
    args = parser.parse_args(argv)
    try:
        with _unwinding_on_signals():
            return run(args)
    except InputError as error:
        message = str(error)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    print(f"{parser.prog}: error: {message}", file=sys.stderr)
    return 1
