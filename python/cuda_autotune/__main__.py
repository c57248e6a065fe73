"""The cuda-autotune command."""

import os
import signal
import sys

from ._command import PREFIX, program


def main() -> None:
    if sys.argv[1:] == ["--prefix"]:
        print(PREFIX)
        return
    # Python ignores these, and a program that it starts would too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program(), [program(), *sys.argv[1:]])


if __name__ == "__main__":
    main()
