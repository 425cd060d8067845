import re
import subprocess
import sys
from pathlib import Path

import onnx

ROOT = Path(__file__).parents[2]

# These become constants as a model is read, or are among the listed refusals.
NOT_IN_THE_TABLE = {"Constant", "ImageDecoder"}


def test_the_page_is_up_to_date():
    subprocess.run([sys.executable, ROOT / "tools/operator_table.py", "--check"], check=True)


def test_it_has_every_operator_of_the_standard():
    listed = set(re.findall(r"\w+", (ROOT / "docs/operators.md").read_text()))
    schemas = onnx.defs.get_all_schemas()
    standard = {schema.name for schema in schemas if schema.domain in ("", "ai.onnx.ml")}
    assert standard - listed == NOT_IN_THE_TABLE
