"""The #include lines keep to the layers: a folder uses only what lies below it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "src"
PUBLIC = ROOT / "include"
LAYERS = re.findall(r"^add_subdirectory\((\w+)\)", (SOURCE / "CMakeLists.txt").read_text(), re.M)

# What each client may include besides the public headers and its own.
CLIENTS = {
    "cli": ["media"],
    "media": [],
    "python": ["media"],
    "examples": [],
    "providers": ["src/support"],
}


def included_files(file):
    """The project's files that `file` includes, however the path is spelled."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', file.read_text("utf-8"), re.M):
        places = [folder / name for folder in (file.parent, SOURCE, PUBLIC, ROOT)]
        yield from (place.resolve() for place in places if place.is_file())


def forbidden_includes(folder, allowed):
    files = [file for file in folder.rglob("*") if file.suffix in (".c", ".cpp", ".h", ".hpp")]
    assert files, f"{folder} has no sources"
    return [
        f"{file} includes {included}"
        for file in files
        for included in included_files(file)
        if not any(included.is_relative_to(place) for place in (folder, *allowed))
    ]


def test_every_folder_of_the_library_is_a_layer():
    assert sorted(LAYERS) == sorted(path.name for path in SOURCE.iterdir() if path.is_dir())


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_lower_layers(layer):
    lower = [SOURCE / name for name in LAYERS[: LAYERS.index(layer)]]
    assert forbidden_includes(SOURCE / layer, [PUBLIC, *lower]) == []


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_includes_only_the_public_headers(client):
    others = [ROOT / name for name in CLIENTS[client]]
    assert forbidden_includes(ROOT / client, [PUBLIC, *others]) == []


def test_the_public_headers_stand_alone():
    assert forbidden_includes(PUBLIC, []) == []


@pytest.mark.parametrize(
    "name", ['"base/error.h"', "<base/error.h>", '"src/base/error.h"', f'"{SOURCE}/base/error.h"']
)
def test_a_forbidden_include_is_found_however_it_is_spelled(tmp_path, name):
    (tmp_path / "client.cpp").write_text(f"#include <vector>\n#  include {name}\n")
    assert forbidden_includes(tmp_path, [PUBLIC])
    assert not forbidden_includes(tmp_path, [SOURCE / "base"])


def test_no_two_headers_define_one_class():
    """The linker would merge their members without a word."""
    homes = {}
    for header in SOURCE.rglob("*.h"):
        code = header.read_text("utf-8")
        space = re.findall(r"^namespace ([\w:]+) \{", code, re.M)[:1]
        for name in re.findall(r"^(?:class|struct|enum class) (\w+)(?: [^;{]*)? \{", code, re.M):
            homes.setdefault((*space, name), set()).add(header)
    assert ("ferrule", "Tensor") in homes
    assert {name: headers for name, headers in homes.items() if len(headers) > 1} == {}
