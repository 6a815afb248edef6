"""The base of everything that a run stores."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Stored as JSON. Sizes are bytes, and what was not measured is None, never 0."""

    model_config = ConfigDict(defer_build=True, serialize_by_alias=True)
