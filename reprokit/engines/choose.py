"""Choosing an engine."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from reprokit import progress
from reprokit.engines.names import DEFAULT_BASE, DOCKER_PLATFORMS
from reprokit.errors import EngineError, InputError, suggestion

if TYPE_CHECKING:
    from reprokit.engines.base import Engine

ENGINES = ("auto", "docker", "local")


@dataclass(frozen=True)
class EngineChoice:
    """What the user said about engines. Unset fields come from the REPROKIT_ variables."""

    name: str | None = None
    base_image: str | None = None
    sandboxed: bool = True
    interpreter: Path | None = None
    """A Python of the user's own, to measure in instead of a built environment."""
    platform: str | None = field(default=None, kw_only=True)
    """As Docker names it. By default, the engine's own."""

    @property
    def lock_platform(self) -> str | None:
        if self.platform and self.platform not in DOCKER_PLATFORMS:
            raise InputError(
                f"reprokit has no environments for '{self.platform}'.",
                f"Give --platform {' or '.join(DOCKER_PLATFORMS)}.",
            )
        return DOCKER_PLATFORMS.get(self.platform or "")

    @property
    def base(self) -> str:
        return self.base_image or os.environ.get("REPROKIT_BASE_IMAGE") or DEFAULT_BASE

    def open(self) -> "Engine":
        """The engine, cleared of what killed runs left in it."""
        engine = self._connect()
        engine.sweep()
        return engine

    @property
    def candidates(self) -> list[str]:
        """The engines that it would try, in order."""
        name = (self.name or os.environ.get("REPROKIT_ENGINE") or "auto").lower()
        if name not in ENGINES:
            raise InputError(f"There is no engine '{name}'.", suggestion(name, ENGINES))
        return ["docker", "local"] if name == "auto" else [name]

    def _connect(self) -> "Engine":
        name = self.candidates[0] if len(self.candidates) == 1 else "auto"
        only_local = "--python PATH" if self.interpreter else None if self.sandboxed else "--no-sandbox"
        if name == "docker" and only_local:
            raise InputError(f"{only_local} works with the local engine only.", "Use `--engine local`.")
        if name == "local" or only_local:
            return self._local()
        try:
            from reprokit.engines.docker.engine import DockerEngine

            return DockerEngine(self.base, self.lock_platform)
        except EngineError as no_docker:
            if name == "docker":
                raise
            try:
                engine = self._local()
            except EngineError as no_local:
                advice = no_docker.advice.replace(", or use `--engine local`", "")
                raise EngineError(f"{no_docker} {no_local}", advice) from None
            progress.say(f"{no_docker} Using the local engine.")
            return engine

    def _local(self) -> "Engine":
        from reprokit.engines.local.engine import LocalEngine

        engine = LocalEngine(self.sandboxed)
        if self.lock_platform not in (None, engine.facts.platform):
            raise EngineError(
                f"The local engine cannot emulate {self.platform}.", "Use Docker, or leave out --platform."
            )
        return engine
