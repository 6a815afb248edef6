"""The language model that a call names."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from reprokit.api.flags import Flags
from reprokit.errors import InputError

if TYPE_CHECKING:
    from reprokit.importing.model.chat import Model


def with_default_model(options: Mapping[str, Any]) -> dict[str, Any]:
    """An empty name is no model, whatever REPROKIT_MODEL says."""
    name = options.get("model")
    return {**options, "model": (os.environ.get("REPROKIT_MODEL") if name is None else name) or None}


def model_of(flags: Flags) -> "Model | None":
    if not (name := flags.one("model")):
        return None
    if "no_sandbox" in flags:
        raise InputError(
            "What a model writes runs only in the sandbox.", "Leave out --no-sandbox, or give --model ''."
        )
    from reprokit.importing.model.chat import Model

    return Model.named(name, flags.one("model_timeout"))
