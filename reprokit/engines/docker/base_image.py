"""The image that environments are built on: pulled if need be, and checked to be for the right processor."""

import functools
from collections.abc import Mapping
from typing import Any

import docker
import docker.errors
from docker.credentials import StoreError
from docker.utils import parse_repository_tag

from reprokit import deadline, paths, progress
from reprokit.engines.base import PLATFORMS, Facts
from reprokit.engines.docker.client import Container, explanation, found
from reprokit.engines.names import DEFAULT_BASE, DOCKER_PLATFORMS
from reprokit.errors import EngineError

# Pulling the default's own name for another platform would replace the image that the user has under that name.
_DEFAULT_FOR = {"linux/amd64": f"amd64/{DEFAULT_BASE}", "linux/arm64": f"arm64v8/{DEFAULT_BASE}"}


class BaseImage:
    def __init__(self, api: docker.APIClient, name: str, facts: Facts) -> None:
        self._api = api
        self._name = name
        self._facts = facts
        self._platform = next(key for key, value in DOCKER_PLATFORMS.items() if value == facts.platform)
        self.emulated = self._platform if facts.emulated else None
        """The platform to ask the engine for, where it is not the engine's own."""

    @property
    def id(self) -> str:
        return str(self._image["Id"])

    @property
    def by_digest(self) -> str:
        """The registry's digest, by which anyone can pull it; for an image made here, its id."""
        digest = next(iter(self._image.get("RepoDigests") or []), self.id).rpartition("@")[2]
        return f"{self._name.partition('@')[0]}@{digest}"

    def container(self, command: list[str], host: Mapping[str, Any], **config: Any) -> Container:
        return Container(self._api, self.id, command, host, platform=self.emulated, **config)

    @functools.cached_property
    def _image(self) -> dict[str, Any]:
        image = found(self._api.inspect_image, self._name)
        if self._name == DEFAULT_BASE and (self.emulated or (image and not self._fits(image))):
            self._name = _DEFAULT_FOR[self._platform]
            image = found(self._api.inspect_image, self._name)
        image = image or self._pull()
        if not self._fits(image):
            raise EngineError(
                f"The base image {self._name} is for {image['Architecture']}, and this run is for {self._platform}.",
                f"Give a --base-image for {self._platform}, or the --platform of this one.",
            )
        if self.emulated:
            self._require_emulation(image["Id"])
        return image

    def _fits(self, image: dict[str, Any]) -> bool:
        return PLATFORMS.get(image["Architecture"]) == self._facts.platform

    def _pull(self) -> dict[str, Any]:
        progress.say(f"Pulling {self._name}")
        repository, tag = parse_repository_tag(self._name)
        pull = functools.partial(self._api.pull, repository, tag or "latest", platform=self._platform)
        note = ""
        try:
            try:
                events = deadline.call(lambda: list(pull(stream=True, decode=True)))
            except docker.errors.DockerException as error:
                if not isinstance(error.__cause__, StoreError):
                    raise
                note = f" It was asked for with no login, because Docker's credential helper failed: {error.__cause__}"
                events = deadline.call(lambda: list(pull(stream=True, decode=True, auth_config={})))
            problem = "; ".join(event["errorDetail"]["message"] for event in events if "errorDetail" in event)
        except docker.errors.APIError as error:
            problem = explanation(error)
        if image := found(self._api.inspect_image, self._name):
            return image
        raise EngineError(
            f"The base image {self._name} could not be pulled: {problem}{note}",
            "Check the engine's network, or make a base with no registry: "
            f"`sh {paths.bundled('images')}/make-base.sh`, then `--base-image reprokit-base:bookworm`. "
            "`--engine local` needs no image.",
        )

    def _why_nothing_starts(self, image: str) -> str | None:
        with Container(self._api, image, ["sh", "-c", ":"], {}, platform=self.emulated) as check:
            try:
                code, output = check.run()
            except docker.errors.APIError as error:
                return explanation(error)
        return output.decode("utf-8", "replace").strip()[-200:] if code else None

    def require_start_under_snap(self) -> None:
        """AppArmor lets the snap's daemon start nothing with no-new-privileges, which the sandbox needs."""
        if "operation not permitted" in (self._why_nothing_starts(self.id) or ""):
            raise EngineError(
                "Docker from the snap cannot start a container that may not gain privileges.",
                "Install Docker from apt in its place, or use `--engine local`.",
            )

    def _require_emulation(self, image: str) -> None:
        if (said := self._why_nothing_starts(image)) is not None:
            raise EngineError(
                f"This engine cannot emulate {self._platform}: {said}",
                "Docker Desktop can. On Linux, install qemu-user-static. Or set DOCKER_HOST to such a machine.",
            )
