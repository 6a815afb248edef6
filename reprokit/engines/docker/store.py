"""The store in a volume. A container gets one folder of it through a view, which is a volume that is that folder.

Several cache folders may share an engine. Each has a claim on the environments that it has built or used: a view
named `reprokit-cache-<hash>-<id>`. The ceiling of one folder drops only its own claims, and an environment goes with
its last claim. `clean` removes environments whoever claims them.
"""

import contextlib
import dataclasses
import datetime
import functools
import hashlib
import os
import re
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docker
import docker.errors
import psutil

from reprokit import paths
from reprokit.engines import ownership
from reprokit.engines.base import Built, Mount
from reprokit.engines.cache.store import Store, Visit, execute_in
from reprokit.engines.docker.base_image import BaseImage
from reprokit.engines.docker.client import FAILURES, LABEL, Container, found, own_volume, removed, translated
from reprokit.environments import network
from reprokit.errors import ReprokitError

VOLUME = "reprokit-store"
RUNS_IN = f"{LABEL}.environment"
"""The label by which a container names its environment."""
_BASE, _CLAIMS = f"{LABEL}.base", "reprokit-cache-"
_OLD_IMAGE = re.compile(r"(localhost/|docker\.io/library/)?reprokit-(environment|layer|cache-\w{8}):\w{16}")
_LONGEST_VISIT = "86400"
"""In seconds. It ends the container of a reprokit that was killed, if no other comes to remove it."""


class VolumeStore(Store):
    name = "docker"

    def __init__(self, api: docker.APIClient, base_image: BaseImage, by_subpath: bool) -> None:
        self._api, self._base, self._by_subpath = api, base_image, by_subpath
        self._thread = threading.local()
        folder = f"{socket.gethostname()} {paths.cache('')}"
        self.maker = _CLAIMS + hashlib.sha256(folder.encode()).hexdigest()[:8]

    def exists(self) -> bool:
        return bool(self._facts())

    @contextlib.contextmanager
    def visit(self) -> Iterator[Visit]:
        """The only container that has the whole volume. It is slow to start, so a thread's inner visits share it."""
        if outer := getattr(self._thread, "visit", None):
            yield outer
            return
        with self._keeper() as keeper:
            own = f"jobs/{keeper.handle}"
            visit = Visit(keeper.execute, f"{own}/drafts")
            keeper.put("/store", {}, ["store", "environments", "jobs", own, visit.drafts])
            keeper.start()
            self._thread.visit = visit
            try:
                yield visit
            finally:
                self._thread.visit = None
                with contextlib.suppress(*FAILURES, ReprokitError):  # a later visit deletes them
                    orphans = filter(ownership.is_orphan, visit("ls", "jobs"))
                    visit("end_jobs", own, *(f"jobs/{name}" for name in orphans))

    def volumes(self) -> list[str]:
        """The names of all that reprokit has made."""
        return [volume["Name"] for volume in self._api.volumes(filters={"label": LABEL})["Volumes"] or []]

    def view_of(self, identity: str) -> str:
        return f"{self.maker}-{identity}"

    def claim(self, identity: str) -> None:
        options = self._view_options(f"environments/{identity}/prefix")
        self._api.create_volume(self.view_of(identity), "local", options, {LABEL: "1"})
        super().claim(identity)

    def mount(self, view: str, mount: Mount) -> dict[str, Any]:
        """What gives a container the folder that has this view."""
        source, options = (VOLUME, {"Subpath": mount.source}) if self._by_subpath else (view, {})
        place = {"Source": source, "Target": mount.target, "ReadOnly": not mount.writable}
        return {"Type": "volume", **place, "VolumeOptions": options | {"NoCopy": True}}

    @contextlib.contextmanager
    def lent(self, mount: Mount) -> Iterator[dict[str, Any]]:
        """As `mount`, with a view that lasts for the block."""
        with own_volume(self._api, self._view_options(str(mount.source))) as view:
            yield self.mount(view, mount)

    @translated()
    def built(self) -> list[Built]:
        claims = self.volumes()
        return self._old_images() + [
            dataclasses.replace(each, is_ours=self.view_of(each.id) in claims)
            if each.is_environment
            else each
            for each in super().built()
        ]

    @translated()
    def remove(self, *ids: str, only_ours: bool = False) -> list[str]:
        gone = [tag for tag in filter(_OLD_IMAGE.fullmatch, ids) if removed(self._api.remove_image, tag)]
        if self.exists():
            with self.visit() as visit:
                gone += super().remove(*ids, only_ours=only_ours)
                is_empty = not visit("list")
            if is_empty:
                removed(self._api.remove_volume, VOLUME)
        return gone

    def _keeper(self) -> Container:
        """Listing and cleaning are not told which base the user has and should pull none, so the volume names one."""
        image, _, platform = (self._facts().get("Labels") or {}).get(_BASE, "").partition(" ")
        if self._base.is_at_hand or not image or not found(self._api.inspect_image, image):
            image, platform = self._base.id, self._base.emulated or ""
            self._api.create_volume(VOLUME, labels={LABEL: "1", _BASE: f"{image} {platform}"})
        host, command = {"binds": [f"{VOLUME}:/store:rw"]}, ["sleep", _LONGEST_VISIT]
        # Before it removes a container, Podman waits ten seconds for a signal that `sleep` would ignore.
        config = {"working_dir": "/store", "platform": platform or None, "stop_signal": "SIGKILL"}
        return Container(self._api, image, command, host, **config)

    def _is_ready(self, identity: str) -> bool:
        """A visit's answer keeps for an hour if nothing seems changed."""
        view = found(self._api.inspect_volume, self.view_of(identity))
        if LABEL not in (view.get("Labels") or {}):
            if view:  # Docker made an empty one, for a container whose view had just been removed
                removed(self._api.remove_volume, view["Name"])
            return False
        facts, folder, ask = self._facts(), f"environments/{identity}", super()._is_ready
        seen = [facts["Mountpoint"], facts.get("CreatedAt"), int(psutil.boot_time())]
        if os.access(facts["Mountpoint"], os.X_OK):  # the engine may be this machine's
            # Half of a small environment's files describe terminals and time zones. Only a visit looks at those.
            look = Visit(functools.partial(execute_in, Path(facts["Mountpoint"])))
            seen += look("checksum", folder, "env/share")
        return bool(network.remembered(f"{folder} is whole {seen}", lambda: ask(identity) or None))

    def _busy(self) -> set[str]:
        running = self._api.containers(all=True, filters={"label": RUNS_IN})
        return super()._busy() | {container["Labels"][RUNS_IN] for container in running}

    def _release(self, identity: str, only_ours: bool) -> bool:
        claims = [name for name in self.volumes() if name.startswith(_CLAIMS) and name.endswith(identity)]
        dropped = (name for name in claims if not only_ours or name == self.view_of(identity))
        return claims == [name for name in dropped if removed(self._api.remove_volume, name)]

    def _facts(self) -> dict[str, Any]:
        return found(self._api.inspect_volume, VOLUME)

    def _view_options(self, folder: str) -> dict[str, str]:
        """The path is the engine's own, wherever that runs."""
        bind = {"type": "none", "o": "bind", "device": f"{self._facts()['Mountpoint']}/{folder}"}
        return {} if self._by_subpath else bind

    def _old_images(self) -> list[Built]:
        """An earlier release kept environments as images. They take gigabytes, so `clean` removes them."""
        images, listed = self._api.images(filters={"label": LABEL}), []
        sizes = {image["Id"]: image["Size"] for image in images}
        for image in images:
            parts = {image["Id"]: image["Size"] - sizes.get(image.get("ParentId"), 0)}
            made = datetime.datetime.fromtimestamp(image["Created"], datetime.UTC)
            for tag in filter(_OLD_IMAGE.fullmatch, image.get("RepoTags") or []):
                listed.append(
                    Built(tag, "of an earlier release", parts[image["Id"]], made, parts, False, False, False)
                )
        return listed
