"""The `cuecard` command."""

import signal
import sys

from . import _native


def main() -> None:
    # Python's default handler would not run until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.command(["cuecard", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
