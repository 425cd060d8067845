"""Runs a Python program in which `import onnxruntime` yields Ferrule."""

import argparse
import importlib.util
import os
import runpy
import sys
import types
import zipfile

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
    if arguments.module and not importlib.util.find_spec(arguments.program.partition(".")[0]):
        parser.error(f'there is no module "{arguments.program}"')
    if not arguments.module and not os.path.exists(arguments.program):
        parser.error(f'there is no script "{arguments.program}"; a module needs -m before it')
    return arguments


def _run_script(path: str) -> None:
    """Unlike `runpy`, this makes `__file__` absolute and lets `__main__` outlast the script."""
    module = types.ModuleType("__main__")
    module.__file__ = os.path.abspath(path)
    sys.modules["__main__"] = module
    with open(path, "rb") as file:
        code = compile(file.read(), module.__file__, "exec", dont_inherit=True)
    exec(code, vars(module))


def main() -> None:
    arguments = _parse_arguments()
    program = arguments.program
    if arguments.verbose:
        os.environ[REPORT_VARIABLE] = "1"
    sys.argv = [program, *arguments.rest]
    if not arguments.module and not getattr(sys.flags, "safe_path", sys.flags.isolated):
        # Python gives a script its own folder to import from, where `-m` put the current one.
        sys.path[0] = os.path.dirname(os.path.realpath(program))
    compat.install()
    if arguments.module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    elif os.path.isdir(program) or zipfile.is_zipfile(program):
        runpy.run_path(program, run_name="__main__")
    else:
        _run_script(program)


if __name__ == "__main__":
    main()
