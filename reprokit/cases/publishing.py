"""Which files of a case others get to see, in a reply and in an export."""

import fnmatch
import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from reprokit import text
from reprokit.cases import file_kinds, sources
from reprokit.cases.case import Case
from reprokit.cases.config import dump_config, parse_config
from reprokit.cases.model import CaseConfig
from reprokit.cases.secrets import LARGEST_SEARCHED, Secrets
from reprokit.cases.snapshots import unpack

Private = Literal["secrets", "data"]

_IMPORT = re.compile(
    r"(?m)^[^#\n]*?\b(?:from\b.*\bimport *\([^)]*|(?:from|import|require|import_module)\b.*)"
)


def why_private(config: CaseConfig, name: str, content: bytes) -> Private | None:
    """Why a file must not be shown, although it was used."""
    if name in (config.script, config.setup):
        return None
    kind = file_kinds.kind_of(name, content)
    is_allowed = any(fnmatch.fnmatchcase(name, pattern) for pattern in config.publish)
    return (
        "secrets" if kind == "secrets" else "data" if kind == "data" and content and not is_allowed else None
    )


def used_files(case: Case, read: Collection[str] | None) -> set[str]:
    """What the trials read. Where they were not watched, as a set-up never is, what the code imports or names."""
    config = case.config
    used = {*filter(None, [config.setup, config.script if read is None else None])} & case.files.keys()
    pending = list(used)
    while pending:
        code = text.decode(case.files[pending.pop()], "replace")
        imported = set(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(code))))
        named = [name for name in case.files.keys() - used if _is_named(name, code, imported)]
        used.update(named)
        pending += [name for name in named if file_kinds.kind_of(name, case.files[name]) == "code"]
    if config.setup or config.services.s3:
        used.update(name for name in case.files if name.startswith("data/"))
    return used | {config.script, *(read or ())}


def _is_named(name: str, code: str, imported: set[str]) -> bool:
    *folders, module = posixpath.splitext(name)[0].split("/")
    parts = folders if module in ("__init__", "index") else [module]
    is_imported = file_kinds.has_literals(name) and parts and parts[-1] in imported
    return bool(is_imported) or any(f"{mark}{posixpath.basename(name)}" in code for mark in "\"'`/")


@dataclass
class Cleaning:
    """Takes what is private out of files that are handed over whole, and remembers what it changed."""

    config: CaseConfig
    secrets: Secrets
    left_out: set[str] = field(default_factory=set)
    redacted: set[str] = field(default_factory=set)

    def case(self, case: Case) -> Case:
        settings = dump_config(case.config)
        if (hidden := self.secrets.hide(settings)) != settings:
            self.redacted.add("case.toml")
        return replace(case, files=self._files(case.files), config=parse_config(hidden), original=None)

    def archive(self, path: str) -> str:
        """A wheel is built from a folder's archive, and would hold what that does. Other files stay as they are."""
        if not sources.is_packed(Path(path)):
            return path
        entries = [*unpack(Path(path))]
        kept = self._files(files := {entry.name: entry.content for entry in entries})
        name, _, label = Path(path).name.removesuffix(".tar.gz").partition("-")
        cleaned = (replace(entry, content=kept[entry.name]) for entry in entries if entry.name in kept)
        return path if kept == files else str(sources.pack(cleaned, name, label))

    def _files(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        cleaned = {name: self._clean(name, content) for name, content in files.items()}
        kept = {name: content for name, content in cleaned.items() if content is not None}
        self.left_out |= files.keys() - kept.keys()
        self.redacted |= {name for name, content in kept.items() if content != files[name]}
        return kept

    def _clean(self, name: str, content: bytes) -> bytes | None:
        why = why_private(self.config, name, content)
        if why == "secrets" or (why and file_kinds.looks_personal(name, content)):
            return None
        if len(content) > LARGEST_SEARCHED or "\0" in (before := text.decode(content, "replace")):
            known = (value.encode("utf-8", "replace") for value in self.secrets.values if not value.isalpha())
            return None if any(value in content for value in known) else content
        after = self.secrets.hide(before, file_kinds.has_literals(name))
        return content if after == before else after.encode()
