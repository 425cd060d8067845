"""What to load, and how."""

import os

_NO_PROVIDERS = '{"model": {"decoder": {"session_options": {"provider_options": []}}}}'


class Config:
    """A model's folder, or `hf:OWNER/REPO`, with changes to its settings.

    `variant` picks one of several models in the folder, and `weights`, "int8" or "int4", quantises
    a float one as it loads.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        /,
        *,
        variant: str | None = None,
        weights: str | None = None,
    ) -> None:
        self.path = os.fsdecode(path)
        self.variant = variant
        self.weights = weights
        self._providers: list[str] = []
        self._provider_options: dict[str, dict[str, str]] = {}
        self._overlays: list[str] = []

    def append_provider(self, name: str, /) -> None:
        if name not in self._providers:
            self._providers.append(name)

    def clear_providers(self) -> None:
        """Also those that genai_config.json names."""
        self._providers.clear()
        self.overlay(_NO_PROVIDERS)

    def set_provider_option(self, name: str, key: str, value: str, /) -> None:
        """Also appends the provider."""
        self.append_provider(name)
        self._provider_options.setdefault(name, {})[key] = value

    def overlay(self, json: str, /) -> None:
        """Lays JSON in the form of genai_config.json over the folder's own settings."""
        self._overlays.append(json)
