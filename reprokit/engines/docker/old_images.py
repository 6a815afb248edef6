"""An earlier release kept environments as images. They take gigabytes, so `clean` removes them."""

import datetime
import re

import docker

from reprokit.engines.base import Built
from reprokit.engines.docker.client import LABEL, removed, translated

_TAG = re.compile(r"(localhost/|docker\.io/library/)?reprokit-(environment|layer|cache-\w{8}):\w{16}")


class OldImages:
    name, location = "docker", "images"

    def __init__(self, api: docker.APIClient) -> None:
        self._api = api

    @translated()
    def built(self) -> list[Built]:
        images, listed = self._api.images(filters={"label": LABEL}), []
        sizes = {image["Id"]: image["Size"] for image in images}
        for image in images:
            size = image["Size"] - sizes.get(image.get("ParentId"), 0)
            made = datetime.datetime.fromtimestamp(image["Created"], datetime.UTC)
            for tag in filter(_TAG.fullmatch, image.get("RepoTags") or []):
                parts = {image["Id"]: size}  # several tags may name it
                listed.append(Built(tag, "of an earlier release", size, made, parts, is_environment=False))
        return listed

    def remove(self, *ids: str) -> list[str]:
        return [tag for tag in ids if removed(self._api.remove_image, tag)]
