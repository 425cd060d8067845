"""What has been released keeps working. The files beside this one are only added to."""

import shutil

import ferrule
import pytest
from installing import ROOT
from testing_provider import BUILD

from tools.interfaces import INTERFACES, c_interface, recorded


@pytest.mark.parametrize("name", INTERFACES)
def test_every_promise_is_kept_and_recorded(name):
    now = INTERFACES[name](BUILD.absolute())
    assert sorted(recorded(name) - now) == [], "these promises are broken"
    assert sorted(now - recorded(name)) == [], "if these are meant, run tools/interfaces.py"


@pytest.mark.parametrize(
    ("header", "old", "new"),
    [
        ("provider.h", "  uint32_t flags;", "  size_t cores;\n  uint32_t flags;"),
        ("provider.h", "  uint32_t flags;", "  uint32_t flags;\n  uint32_t cores;"),
        ("provider.h", "struct_size >= offsetof", "struct_size > offsetof"),
        ("text.h", "} ferrule_chat;", "  bool more;\n} ferrule_chat;"),
        ("provider.h", "} ferrule_place;", "  int more;\n} ferrule_place;"),
        ("provider.h", "size_t index, const char* reason", "int index, const char* reason"),
        ("ferrule.h", "FERRULE_CANCELLED = 7", "FERRULE_CANCELLED = 17"),
        ("ferrule.h", "double seconds);", "float seconds);"),
    ],
)
def test_a_change_to_a_header_shows_as_a_broken_promise(tmp_path, header, old, new):
    include = shutil.copytree(ROOT / "include", tmp_path / "include")
    path = include / "ferrule" / header
    path.write_text(path.read_text().replace(old, new))
    assert recorded("c.txt") - c_interface(BUILD.absolute(), include)


@pytest.mark.parametrize("options", [{}, {"isolate": True}], ids=["in process", "isolated"])
def test_a_provider_that_was_built_with_the_first_headers_conforms(options):
    report = ferrule.check_provider(BUILD / "testing/libfirst_provider.so", options)
    assert report.passed, str(report)


def test_no_struct_that_tells_its_size_ends_in_padding():
    ends = {line.partition(" ends in ")[2] for line in recorded("c.txt")}
    assert ends == {"", "0 bytes of padding"}
