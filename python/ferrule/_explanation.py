"""What `InferenceSession.explain` returns."""

import json
from collections.abc import Callable
from typing import Any

# Numbered as `ferrule_report_format`.
_JSON, _TEXT, _HTML = range(3)


class Explanation(dict[str, Any]):
    """The fields of `ferrule explain --json`. It prints as a report."""

    def __init__(self, render: Callable[[int], str]) -> None:
        super().__init__(json.loads(render(_JSON)))
        self._text = render(_TEXT)
        self._page = render(_HTML)

    def __str__(self) -> str:
        return self._text

    def html(self) -> str:
        """One page that needs no other file."""
        return self._page
