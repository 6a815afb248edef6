"""reprokit's images on an engine: their names, their sizes, and removing them.

    reprokit-layer:<key>            the image after one step of a build
    reprokit-environment:<id>       a whole environment
    reprokit-cache-<hash>:<id>      the same image, as a claim by a cache folder that has built or used it

Several cache folders may share an engine. The ceiling of one drops only its own claims, and an image goes with its
last claim. `clean` removes images whoever claims them.
"""

import contextlib
import datetime
import hashlib
import re
import socket
from typing import Any

import docker
import docker.errors

from reprokit import paths
from reprokit.engines.base import Built
from reprokit.engines.cache import holds
from reprokit.engines.docker.client import LABEL, inspect_image, translated

ENVIRONMENTS, LAYERS, _CLAIMS = "reprokit-environment", "reprokit-layer", "reprokit-cache-"
DESCRIPTION, LAYER_KEYS, BASE, MAKER, FINGERPRINT = (
    f"{LABEL}.{name}" for name in ("description", "layers", "base", "maker", "fingerprint")
)
"""Labels. BASE holds the base image's id and size, and MAKER the claim of the cache folder that made a layer.
FINGERPRINT is of the files that were installed."""

Image = dict[str, Any]


class Catalogue:
    name = "docker"

    def __init__(self, api: docker.APIClient) -> None:
        self._api = api
        folder = f"{socket.gethostname()} {paths.cache('')}"
        self.claim = _CLAIMS + hashlib.sha256(folder.encode()).hexdigest()[:8]

    def use(self, identity: str, image: Image) -> None:
        """Note that this cache folder uses the environment now."""
        if (self.claim, identity) not in _names(image):
            self._api.tag(image["Id"], self.claim, identity)
        (paths.cache("used") / identity).touch()

    @translated()
    def built(self) -> list[Built]:
        return self._built(self._tagged())

    @translated()
    def remove(self, *ids: str, only_ours: bool = False) -> list[str]:
        tagged = self._tagged()  # once: the engine takes long to list many images
        built, gone = self._built(tagged), []
        for each in built:
            if each.id in ids and each.is_environment and not each.in_use:
                with holds.removing() as held:
                    if each.id not in held and self._remove_environment(each.id, only_ours):
                        gone.append(each.id)
        tagged = self._tagged() if gone else tagged
        spare = [each.id for each in built if each.id in ids and not (each.is_environment or each.in_use)]
        freed = {key for each in built if each.id in gone + spare for key in each.parts}
        freed -= {key for image in tagged.get(ENVIRONMENTS, {}).values() for key in _layer_keys(image)}
        layers = tagged.get(LAYERS, {})
        for key in sorted(freed & layers.keys(), key=lambda key: -layers[key]["Size"]):  # children first
            if not only_ours or _label(layers[key], MAKER) == self.claim:
                with holds.removing() as held:
                    if key not in held and self._untag(f"{LAYERS}:{key}") and key in ids:
                        gone.append(key)
        return gone

    def _remove_environment(self, identity: str, only_ours: bool) -> bool:
        name = f"{ENVIRONMENTS}:{identity}"
        if not (image := inspect_image(self._api, name)):
            return False
        claims = {claim for claim, tag in _names(image) if claim.startswith(_CLAIMS) and tag == identity}
        if only_ours and claims != {self.claim}:
            return self._untag(f"{self.claim}:{identity}")
        if self._api.containers(all=True, filters={"ancestor": image["Id"]}):
            return False
        (paths.cache("used") / identity).unlink(missing_ok=True)
        return all(self._untag(each) for each in [*(f"{claim}:{identity}" for claim in claims), name])

    def _built(self, tagged: dict[str, dict[str, Image]]) -> list[Built]:
        held, layers, found = holds.held(), tagged.get(LAYERS, {}), []
        running = {container["ImageID"] for container in self._api.containers(all=True)}
        for identity, image in tagged.get(ENVIRONMENTS, {}).items():
            stamp = paths.cache("used") / identity
            used = _when(max(image["Created"], stamp.stat().st_mtime if stamp.exists() else 0))
            in_use = identity in held or image["Id"] in running
            is_ours = identity in tagged.get(self.claim, {})
            description, parts = _label(image, DESCRIPTION), _parts(image, layers)
            found.append(Built(identity, description, image["Size"], used, parts, in_use, is_ours))
        stacked = {key for each in found for key in each.parts}
        sizes = {image["Id"]: image["Size"] for image in layers.values()}
        for key, image in layers.items():
            if key not in stacked:
                size = image["Size"] - sizes.get(image.get("ParentId"), _base(image)[1])
                in_use, is_ours = key in held or image["Id"] in running, _label(image, MAKER) == self.claim
                title = _label(image, DESCRIPTION) or "a layer"
                found.append(Built.spare(key, title, size, _when(image["Created"]), in_use, is_ours))
        return found

    def _tagged(self) -> dict[str, dict[str, Image]]:
        """reprokit's images, by repository and tag."""
        found: dict[str, dict[str, Image]] = {}
        for image in self._api.images(filters={"label": LABEL}):
            for repository, tag in _names(image):
                found.setdefault(repository, {})[tag] = image
        return found

    def _untag(self, name: str) -> bool:
        with contextlib.suppress(docker.errors.APIError):  # a container has it, or it has just gone
            self._api.remove_image(name)
            return True
        return False


def _parts(image: Image, layers: dict[str, Image]) -> dict[str, int]:
    """The size of the base and of each layer. An image's own size includes all that is under it."""
    base, below = _base(image)
    parts = {base: below}
    for key in _layer_keys(image):
        if key in layers:
            parts[key], below = layers[key]["Size"] - below, layers[key]["Size"]
    return parts


def _base(image: Image) -> tuple[str, int]:
    identity, _, size = _label(image, BASE).partition(" ")
    return identity, int(size or 0)


def _layer_keys(image: Image) -> list[str]:
    return _label(image, LAYER_KEYS).split()


def _label(image: Image, name: str) -> str:
    return str(image["Labels"].get(name, ""))


def _names(image: Image) -> list[tuple[str, str]]:
    """Podman puts a registry before each name."""
    bare = (re.sub(r"^(localhost|docker\.io/library)/", "", name) for name in image.get("RepoTags") or [])
    names = (name.rpartition(":") for name in bare)
    return [(repository, tag) for repository, _, tag in names]


def _when(seconds: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC)
