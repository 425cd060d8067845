"""Runs a Python program in which `import onnxruntime` yields Ferrule."""

import argparse
import os
import runpy
import sys

from ferrule import compat
from ferrule._report import REPORT_VARIABLE

_EXAMPLES = """examples:
  python -m ferrule.compat ocr.py page.png
  python -m ferrule.compat -v -m pytest tests
"""


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m ferrule.compat",
        usage="%(prog)s [-v] (SCRIPT | -m MODULE) [ARGS]",
        description=__doc__,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "-v",
        "--verbose",
        action="store_true",
        help="name each model that Ferrule loads, and count its runs, on standard error",
    )
    parser.add_argument("-m", dest="module", action="store_true", help="run a module, not a script")
    parser.add_argument(
        "program", metavar="SCRIPT", help="what to run; all that follows goes to it"
    )

    # Whatever follows the program is its own, even `--` or one of the options above.
    words = sys.argv[1:]
    end = next((i + 1 for i, word in enumerate(words) if not word.startswith("-")), len(words))
    arguments = parser.parse_args(words[:end])
    arguments.rest = words[end:]
    if not arguments.module and not os.path.exists(arguments.program):
        parser.error(f'there is no script "{arguments.program}"')
    return arguments


def main() -> None:
    arguments = _parse_arguments()
    if arguments.verbose:
        os.environ[REPORT_VARIABLE] = "1"
    sys.argv = [arguments.program, *arguments.rest]
    if not arguments.module and not getattr(sys.flags, "safe_path", sys.flags.isolated):
        # Python gives a script its own folder to import from, where `-m` put the current one.
        sys.path[0] = os.path.dirname(os.path.realpath(arguments.program))
    compat.install()
    if arguments.module:
        runpy.run_module(arguments.program, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(arguments.program, run_name="__main__")


if __name__ == "__main__":
    main()
