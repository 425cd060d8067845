"""What a session tells about its model."""

import enum
import json
from dataclasses import dataclass

from ferrule import _native

Shape = list[int | str | None]


class Role(enum.IntEnum):
    """Numbered as `ferrule_port_role`."""

    INPUT = 0
    OUTPUT = 1
    DEFAULTED_INPUT = 2


class Kind(enum.IntEnum):
    """Numbered as `ferrule_kind`."""

    NONE = 0
    TENSOR = 1
    SEQUENCE = 2
    MAP = 3


class NodeArg:
    """An input or output, as the model declares it."""

    __slots__ = ("_element_type", "_kind", "_shape", "name", "type")

    def __init__(
        self, name: str, type: str, kind: int, element_type: int, shape: Shape | None
    ) -> None:
        self.name = name
        self.type = type
        self._kind = Kind(kind)
        self._element_type = element_type
        self._shape = shape if shape and kind == Kind.TENSOR else []

    @property
    def shape(self) -> Shape:
        """Sizes, names, and None for a dimension with neither. Empty if the rank is unknown."""
        return list(self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self._shape})"


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    """The largest int64 if the model has none."""
    custom_metadata_map: dict[str, str]


def ports_of(session: _native.Session, role: Role) -> list[NodeArg]:
    return [NodeArg(*port) for port in session.ports(int(role))]


def metadata_of(session: _native.Session) -> ModelMetadata:
    fields = json.loads(session.metadata_json())
    version = fields["model_version"]
    return ModelMetadata(
        producer_name=fields["producer_name"],
        graph_name=fields["graph_name"],
        domain=fields["domain"],
        description=fields["description"],
        graph_description=fields["graph_description"],
        version=2**63 - 1 if version is None else version,
        custom_metadata_map=fields["metadata"],
    )
