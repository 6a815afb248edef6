"""The user's choice of engine and indexes. It travels whole to a cluster's workers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from reprokit.engines.choose import EngineChoice
from reprokit.environments import python_indexes
from reprokit.environments.python_indexes import Index

if TYPE_CHECKING:
    from reprokit.engines.base import Engine


@dataclass(frozen=True)
class EngineAndIndexes(EngineChoice):
    indexes: tuple[Index, ...] = ()

    def open(self) -> "Engine":
        """The engine. From here on, this `contextvars` context resolves from these indexes and for its glibc."""
        from reprokit.environments import target

        engine = super().open()
        python_indexes.put_first(self.indexes)
        target.use_glibc(engine.glibc)
        return engine
