"""Fetches models named ``hf:OWNER/REPO[/FILE]`` into the Hugging Face cache.

The ``ferrule`` command carries a copy of this file and runs it as a script, so it imports nothing
from the package.
"""

from __future__ import annotations

import argparse
import mmap
import os
import posixpath
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

PREFIX = "hf:"

_TOKENIZER_SETTINGS = [
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.json",
    "chat_template.jinja",
    "additional_chat_templates/tool_use.jinja",
]

# The ways from a ModelProto to a tensor's external data: message -> field number -> message.
_ONNX_FIELDS: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "entry"},
}


class HubError(OSError):
    """A file could not be fetched. The message says why, and what to do."""


class HubNameError(HubError, ValueError):
    """The name is not of the form ``hf:OWNER/REPO[/FILE]``."""


def resolve(name: str, announce: Callable[[str], None] = lambda message: None) -> Path:
    """Returns the local path of ``hf:OWNER/REPO[/FILE]``, fetching it if need be.

    Without FILE it takes the repository's obvious ONNX model, and tells ``announce`` which. A
    model's external data files are fetched with it, and nothing else is.
    """
    repository, file = _parse(name)
    if not file:
        file = repository.obvious_model()
        announce(f"using {repository.name}/{file}")

    path = repository.fetch(file)
    if _is_model(file):
        # The snapshot's folder is named after the commit, which the data must come from too.
        commit = path.parents[file.count("/")].name
        for location in sorted(_external_data(path)):
            data = posixpath.normpath(posixpath.join(posixpath.dirname(file), location))
            if data.startswith(("/", "../")):
                raise HubError(f'{name} keeps data outside its repository, in "{location}"')
            repository.fetch(data, commit)
    return path


def resolve_tokenizer(name: str) -> Path:
    """Returns the local path of a tokenizer.json, fetching it and its settings if need be.

    It takes the nearest one at or above ``hf:OWNER/REPO[/FILE]``.
    """
    repository, file = _parse(name)
    parts = PurePosixPath(posixpath.dirname(file) if file.endswith((".onnx", ".json")) else file)
    for folder in (parts, *parts.parents):
        if path := repository.fetch_if_present(str(folder / "tokenizer.json")):
            commit = path.parents[len(folder.parts)].name
            for setting in _TOKENIZER_SETTINGS:
                repository.fetch_if_present(str(folder / setting), commit)
            return path
    raise HubError(f"{repository.name} has no tokenizer.json, or it is not cached and out of reach")


def list_files(name: str) -> list[str]:
    """The files of ``hf:OWNER/REPO``, or if the hub is out of reach those in the cache."""
    repository, folder = _parse(name)
    if folder:
        raise HubNameError(f'give {repository.name} alone, and "{folder}" as the variant')
    return repository.files()


def fetch_files(name: str, files: Sequence[str]) -> Path:
    """Fetches files of ``hf:OWNER/REPO`` from one commit, and returns the folder with them."""
    repository, _ = _parse(name)
    snapshot = repository.fetch(files[0]).parents[files[0].count("/")]
    for file in files[1:]:
        repository.fetch(file, snapshot.name)
    return snapshot


def _parse(name: str) -> tuple[_Repository, str]:
    parts = name.removeprefix(PREFIX).removesuffix("/").split("/")
    if not name.startswith(PREFIX) or len(parts) < 2 or {"", ".", ".."} & set(parts):
        raise HubNameError(f'"{name}" is not of the form hf:OWNER/REPO or hf:OWNER/REPO/FILE')
    return _Repository("/".join(parts[:2])), "/".join(parts[2:])


def _is_model(file: str) -> bool:
    return file.lower().endswith(".onnx")


class _Repository:
    def __init__(self, identifier: str) -> None:
        self.identifier = identifier
        self.name = PREFIX + identifier
        try:
            import huggingface_hub
            import huggingface_hub.errors
        except ImportError as error:
            raise HubError(
                f"{self.name} needs the Hugging Face client, which {sys.executable} lacks "
                f'({error}). Run pip install ".[hub]" in Ferrule\'s source folder, or: '
                f"{sys.executable} -m pip install huggingface_hub"
            ) from error
        self.hub: Any = huggingface_hub

    def fetch(self, file: str, commit: str | None = None) -> Path:
        errors = self.hub.errors
        try:
            return Path(self.hub.hf_hub_download(self.identifier, file, revision=commit))
        except errors.LocalEntryNotFoundError as error:
            raise self._failure(error.__cause__ or error, file) from error
        except errors.EntryNotFoundError as error:
            advice = "" if commit else self._offer(self.models())
            raise HubError(f'{self.name} has no file "{file}"{advice}') from error
        except Exception as error:
            raise self._failure(error, file) from error

    def fetch_if_present(self, file: str, commit: str | None = None) -> Path | None:
        """None if the repository lacks the file, or the hub is out of reach and the cache does."""
        try:
            return Path(self.hub.hf_hub_download(self.identifier, file, revision=commit))
        except self.hub.errors.EntryNotFoundError:
            return None
        except Exception as error:
            raise self._failure(error, file) from error

    def files(self) -> list[str]:
        """If the hub is out of reach, those in the cache."""
        try:
            siblings = self.hub.model_info(self.identifier, timeout=30).siblings or []
            return sorted(entry.rfilename for entry in siblings)
        except Exception as error:
            if any(map(_is_model, cached := self._cached_files())):
                return cached
            raise self._failure(error, "a model") from error

    def models(self) -> list[str]:
        return list(filter(_is_model, self.files()))

    def obvious_model(self) -> str:
        models = self.models()
        for candidates in (
            models,
            [file for file in models if file == "model.onnx"],
            [file for file in models if file == "onnx/model.onnx"],
            [file for file in models if file.endswith("/model.onnx")],
        ):
            if len(candidates) == 1:
                return candidates[0]
        if not models:
            raise HubError(
                f"{self.name} has no .onnx file. Export the model to ONNX, or name a repository "
                "that holds an export"
            )
        raise HubError(f"{self.name} has several models{self._offer(models)}")

    def _offer(self, models: list[str]) -> str:
        lines = "".join(f"\n{self.name}/{file}" for file in models)
        return f". Name one of these:{lines}" if models else ""

    def _cached_files(self) -> list[str]:
        try:
            repositories = self.hub.scan_cache_dir().repos
        except self.hub.errors.CacheNotFound:
            return []
        for cached in repositories:
            if (cached.repo_type, cached.repo_id) == ("model", self.identifier):
                snapshot = cached.refs.get("main")
                files = snapshot.files if snapshot else ()
                names = (f.file_path.relative_to(snapshot.snapshot_path).as_posix() for f in files)
                return sorted(names)
        return []

    def _failure(self, error: BaseException, wanted: str) -> HubError:
        errors = self.hub.errors
        sign_in = "sign in with `hf auth login` or set HF_TOKEN"
        if isinstance(error, errors.HFValidationError):
            return HubNameError(f"{self.name}: {error}")
        if isinstance(error, errors.GatedRepoError):
            return HubError(f"{self.name} is gated. Accept its terms on its page, then {sign_in}")
        if isinstance(error, errors.RepositoryNotFoundError):
            return HubError(f"{self.name} does not exist, or is private; if so, {sign_in}")
        if isinstance(error, errors.OfflineModeIsEnabled):
            return HubError(f"{self.name}: the cache lacks {wanted}, and HF_HUB_OFFLINE is set")
        return HubError(f"cannot fetch {wanted} from {self.name}: {error}")


def _external_data(model: Path) -> set[str]:
    """The locations of a model's external data. Damage is left for the loader to describe."""
    locations: set[str] = set()
    try:
        with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            pending = [("model", slice(0, len(data)))]
            while pending:
                kind, span = pending.pop()
                if kind == "entry":
                    entry = {number: data[part] for number, part in _fields(data, span)}
                    if entry.get(1) == b"location" and entry.get(2):
                        locations.add(entry[2].decode())
                else:
                    inner = _ONNX_FIELDS[kind]
                    pending += [(inner[n], part) for n, part in _fields(data, span) if n in inner]
    except (IndexError, ValueError):
        return set()
    return locations


def _fields(data: mmap.mmap, message: slice) -> Iterator[tuple[int, slice]]:
    """The number and place of each length-delimited field of a protocol buffer message."""
    at: int = message.start

    def varint() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            byte = data[at]
            at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("overlong integer")

    while at < message.stop:
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            varint()
        elif wire_type in (1, 5):
            at += 8 if wire_type == 1 else 4
        elif wire_type == 2 and (size := varint()) <= message.stop - at:
            yield number, slice(at, at + size)
            at += size
        else:
            raise ValueError("not a protocol buffer")


def main() -> int:
    parser = argparse.ArgumentParser(description="Fetches a model and prints its local path.")
    parser.add_argument("name", metavar="hf:OWNER/REPO[/FILE]")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    parser.add_argument("--relay", action="store_true", help="print an error in place of the path")
    parser.add_argument("--tokenizer", action="store_true", help="fetch the model's tokenizer")
    parser.add_argument("--list", action="store_true", help="print the repository's files instead")
    parser.add_argument("--file", action="append", help="fetch this, and print the folder")
    arguments = parser.parse_args()
    if arguments.quiet:
        os.environ.update(HF_HUB_DISABLE_PROGRESS_BARS="1", HF_HUB_VERBOSITY="error")

    def announce(message: str) -> None:
        if not arguments.quiet:
            print(
                "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message), file=sys.stderr
            )

    try:
        name = arguments.name
        result: Path | str
        if arguments.list:
            result = "\n".join(list_files(name))
        elif arguments.file:
            result = fetch_files(name, arguments.file)
        else:
            result = resolve_tokenizer(name) if arguments.tokenizer else resolve(name, announce)
        sys.stdout.buffer.write(os.fsencode(result) + b"\n")
    except HubError as error:
        print(error, file=sys.stdout if arguments.relay else sys.stderr)
        return 2 if isinstance(error, HubNameError) else 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
