"""Environments as images: one layer for each install step, each tagged by its hash."""

import contextlib
import re
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import docker
import docker.types
import psutil

from reprokit import deadline, progress
from reprokit.engines import base, ownership
from reprokit.engines.base import NOBODY, PREFIX, Environment
from reprokit.engines.cache import ceiling, holds
from reprokit.engines.docker import catalogue
from reprokit.engines.docker.base_image import BaseImage
from reprokit.engines.docker.catalogue import ENVIRONMENTS, LAYERS, Catalogue
from reprokit.engines.docker.client import Container, inspect_image
from reprokit.environments import intact, network, recipe
from reprokit.environments.lock import Lock

# Of each file's name, size and time in whole seconds, which is as much of a time as a layer keeps.
_SAY_FINGERPRINT = (
    f"printf '\\nfingerprint ' && find {PREFIX} -type f -printf '%P %s %Ts\\n' -o -printf '%P %l\\n'"
    " | LC_ALL=C sort | sha256sum"
)


class Images:
    def __init__(
        self, api: docker.APIClient, base_image: BaseImage, limits: dict[str, Any], disk: Path
    ) -> None:
        self._api, self._disk = api, disk
        self.base = base_image
        self._limits = limits
        self.catalogue = Catalogue(api)
        self._fingerprints: dict[str, str] = {}
        """Of the files in each image that this command has made or looked into."""

    def find(self, lock: Lock) -> Environment | None:
        identity = recipe.environment_id(lock, self.base.id)
        hold = holds.Hold(identity)
        image = self._whole(f"{ENVIRONMENTS}:{identity}")
        if not image:
            return None
        self.catalogue.use(identity, image)
        return Environment.of(lock, identity, self.base.by_digest, image["Id"], hold)

    def build(self, lock: Lock) -> Environment:
        if found := self.find(lock):
            return found
        most = ceiling.limit()
        with holds.on_downloads(recipe.needed(lock)) as hold:
            self._build(lock, hold)
            found = self.build(lock)
        ceiling.enforce(most, self.catalogue, their_disk=self._disk)
        return found

    def _build(self, lock: Lock, hold: holds.Hold) -> None:
        progress.say(f"Building {base.describe(lock)}")
        image, keys = self.base.id, []
        identity = recipe.environment_id(lock, image)
        hold.add(identity)
        with ThreadPoolExecutor(1) as remover:
            for step in recipe.steps(lock, image):
                keys.append(step.key)
                hold.add(step.key)
                with ownership.building(step.key):
                    layer = self._whole(f"{LAYERS}:{step.key}")
                    image = layer["Id"] if layer else self._install(step, image, remover)
            config = {
                "Labels": self._labels(base.describe(lock), self._fingerprints[image])
                | {catalogue.LAYER_KEYS: " ".join(keys)},
                "Entrypoint": [""],
                "Env": [f"PATH={PREFIX}/env/bin:/usr/bin:/bin"],
            }
            with ownership.building(identity), self.base.container(["true"], {}, image) as container:
                if not self.find(lock):
                    self._commit(container, ENVIRONMENTS, identity, config)

    def _whole(self, name: str) -> catalogue.Image | None:
        """The image, if it still has the files that were installed."""
        image = inspect_image(self._api, name)
        if not image:
            return None
        if image["Id"] not in self._fingerprints:
            # A container takes a third of a second, so its answer keeps for an hour if nothing seems changed.
            key = f"files of {image['Id']} {int(psutil.boot_time())} {_as_the_host_sees(image)}"
            self._fingerprints[image["Id"]] = network.remembered(key, lambda: self._look_into(image["Id"]))
        recorded = (image["Config"].get("Labels") or {}).get(catalogue.FINGERPRINT)
        return image if recorded == self._fingerprints[image["Id"]] else None

    def _look_into(self, image: str) -> str:
        try:
            with self.base.container(["sh", "-c", _SAY_FINGERPRINT], self._limits, image) as container:
                return _fingerprint_in(container.run()[1])
        except docker.errors.APIError:  # the engine has lost one of its layers
            return "unreadable"

    def _commit(self, container: Container, repository: str, tag: str, config: dict[str, Any]) -> str:
        """The new image's id. A damaged one that had its name goes, now or with the last image on top of it."""
        damaged = inspect_image(self._api, f"{repository}:{tag}")
        image = str(
            deadline.call(lambda: self._api.commit(container.handle, repository, tag, conf=config))["Id"]
        )
        self._fingerprints[image] = config["Labels"][catalogue.FINGERPRINT]
        if damaged:
            with contextlib.suppress(docker.errors.APIError):
                self._api.remove_image(damaged["Id"], force=True)
        return image

    def _labels(self, description: str, fingerprint: str) -> dict[str, str]:
        return {
            catalogue.DESCRIPTION: description,
            catalogue.BASE: f"{self.base.id} {self.base.size}",
            catalogue.MAKER: self.catalogue.claim,
            catalogue.FINGERPRINT: fingerprint,
        }

    def _install(self, step: recipe.Step, image: str, remover: Executor) -> str:
        # A container and a commit, not a Dockerfile: COPY would keep every wheel in a layer.
        progress.say(f"  installing {step.title}")
        command = base.install_command("/opt/reprokit-input", PREFIX, step.arguments)
        command = ["sh", "-c", f'"$@" && {_SAY_FINGERPRINT}', "sh", *command]
        # A volume stays out of the layer. Unlike one in `volumes`, a mount stays out of the image's settings too.
        host = self._limits | {"mounts": [docker.types.Mount("/opt/reprokit-input", None)]}
        with contextlib.ExitStack() as stack:
            container = stack.enter_context(self.base.container(command, host, image))
            container.put("/opt", {}, ["reprokit", "reprokit-input"])
            # Podman writes to a volume only if that is the destination itself.
            container.put("/opt/reprokit-input", step.files, [], NOBODY)
            code, output = container.run()
            if code:
                raise base.install_failure(step.title, output)
            labels = self._labels(step.title, _fingerprint_in(output))
            layer = self._commit(container, LAYERS, step.key, {"Labels": labels})
            # Deleting its files takes seconds, and need not hold up the next.
            remover.submit(stack.pop_all().close)
            return layer


def _as_the_host_sees(image: catalogue.Image) -> list[str]:
    """The fingerprints of its layers' folders, where the engine is on this machine and this user may read them."""
    data, found = (image.get("GraphDriver") or {}).get("Data") or {}, []
    for folder in filter(None, f"{data.get('LowerDir', '')}:{data.get('UpperDir', '')}".split(":")):
        with contextlib.suppress(OSError):
            found.append(intact.measure(Path(folder + PREFIX))[1])
    return found


def _fingerprint_in(output: bytes) -> str:
    return "".join(re.findall(r"\nfingerprint ([0-9a-f]{64})", output.decode("ascii", "replace"))[-1:])
