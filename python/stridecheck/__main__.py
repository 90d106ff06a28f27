"""The stridecheck command, inside this Python."""

import os
import signal
import sys
import warnings

from stridecheck import _loading, _native


def take_over_process() -> None:
    os.environ["STRIDECHECK_PYTHON"] = sys.executable
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    # Cases overflow and divide by zero on purpose.
    warnings.simplefilter("ignore", RuntimeWarning)
    warnings.filterwarnings("ignore", ".*degrees of freedom")
    _loading.install_loader(owns_process=True)


def main() -> int:
    take_over_process()
    return _native.run_program("sc_main", sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
