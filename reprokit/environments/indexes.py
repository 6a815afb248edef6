"""Which conda channel, npm registry and store of crates this host is set to use."""

import os
import re
from pathlib import Path

_CONDA = "https://conda.anaconda.org"
_NPM = "https://registry.npmjs.org"
_CRATES = "https://static.crates.io/crates"


def conda_channel() -> str:
    return _setting(["CONDA_CHANNEL_ALIAS"], ".condarc", "channel_alias:", _CONDA) + "/conda-forge"


def npm_registry() -> str:
    return _setting(["NPM_CONFIG_REGISTRY", "npm_config_registry"], ".npmrc", r"registry\s*=", _NPM)


def crate_files() -> str:
    return (os.environ.get("REPROKIT_CRATES") or _CRATES).rstrip("/")


def _setting(variables: list[str], file: str, key: str, default: str) -> str:
    path = Path.home() / file
    written = re.findall(rf"(?m)^{key}\s*['\"]?([^\s'\"]+)", path.read_text()) if path.exists() else []
    return next(filter(None, [*map(os.environ.get, variables), *written]), default).rstrip("/")
