"""The store in a volume. A container gets one folder of it through a view, which is a volume that is that folder.

Each cache folder has a store for each base image, and no other image runs in it. Only `list` and `clean` visit the
store of another folder. They cannot see that folder's holds, so they remove nothing while it has another visitor.
"""

import contextlib
import datetime
import functools
import hashlib
import os
import re
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import docker
import docker.errors
import psutil

from reprokit import deadline, paths, progress
from reprokit.engines import ownership
from reprokit.engines.base import Built, Mount
from reprokit.engines.cache import holds
from reprokit.engines.cache.store import Store, Visit, execute_in
from reprokit.engines.docker.client import FAILURES, LABEL, Container, found, own_volume, removed, translated
from reprokit.environments import network
from reprokit.errors import BuildError, ReprokitError

RUNS_IN = f"{LABEL}.environment"
"""The label by which a container names its environment's view."""
_KEEPS, _GUEST_OF = f"{LABEL}.keeps", f"{LABEL}.guest-of"
"""The labels by which a visit's container names its store. Only one from another cache folder has the second."""
_PREFIX = "reprokit-store-"
_NAME = re.compile(rf"{_PREFIX}(\w{{8}})-(\w{{16}})")
"""The cache folder, and the start of the base image's id."""
_OWNER_SECONDS, _GUEST_SECONDS = "86400", "600"
"""They end the container of a reprokit that was killed, if no other comes to remove it."""


def volume_for(image: str) -> str:
    """The name of this cache folder's store for a base image."""
    return f"{_PREFIX}{_folder()}-{image.rpartition(':')[2][:16]}"


def stores(api: docker.APIClient, by_subpath: bool) -> "list[VolumeStore]":
    names = filter(_NAME.fullmatch, _volumes_named(api, _PREFIX))
    return [VolumeStore(api, name, by_subpath) for name in names]


class VolumeStore(Store):
    name = "docker"

    def __init__(
        self, api: docker.APIClient, volume: str, by_subpath: bool, platform: str | None = None
    ) -> None:
        self._api, self.location, self._by_subpath, self._platform = api, volume, by_subpath, platform
        folder, self._image = _NAME.findall(volume)[0]
        self.is_ours = folder == _folder()
        self._thread = threading.local()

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
            # Both start their container before they look for the other's, so one always sees the other.
            while self.is_ours and self._visitors(_GUEST_OF):
                progress.send(progress.Status("Waiting for another cache folder's `list` or `clean`"))
                deadline.sleep(0.1)
            self._thread.visit = visit
            try:
                yield visit
            finally:
                self._thread.visit = None
                with contextlib.suppress(*FAILURES, ReprokitError):  # a later visit deletes them
                    orphans = filter(ownership.is_orphan, visit("ls", "jobs"))
                    visit("end_jobs", own, *(f"jobs/{name}" for name in orphans))

    def on_engine(self) -> list[Store]:
        ours = (each for each in stores(self._api, self._by_subpath) if each.is_ours)
        return [self, *(each for each in ours if each.location != self.location)]

    def name_of(self, key: str) -> str:
        """The name of its view."""
        return f"{self.location}-{key}"

    def add(self, identity: str) -> None:
        options = self._view_options(f"environments/{identity}/prefix")
        self._api.create_volume(self.name_of(identity), "local", options, {LABEL: "1"})
        super().add(identity)

    def mount(self, view: str, mount: Mount) -> dict[str, Any]:
        """What gives a container the folder that has this view."""
        source, options = (self.location, {"Subpath": mount.source}) if self._by_subpath else (view, {})
        place = {"Source": source, "Target": mount.target, "ReadOnly": not mount.writable}
        return {"Type": "volume", **place, "VolumeOptions": options | {"NoCopy": True}}

    @contextlib.contextmanager
    def lent(self, mount: Mount) -> Iterator[dict[str, Any]]:
        """As `mount`, with a view that lasts for the block."""
        with own_volume(self._api, self._view_options(str(mount.source))) as view:
            yield self.mount(view, mount)

    @translated()
    def built(self) -> list[Built]:
        """A store whose base cannot run is one entry, so that it stops no other's listing or cleaning."""
        try:
            return super().built()
        except (docker.errors.APIError, BuildError) as error:
            progress.warn(f"The volume {self.location} cannot be read: {error}. `reprokit clean` removes it.")
            now, title = datetime.datetime.now(datetime.UTC), "a store that cannot be read"
            return [Built(self.location, title, 0, now, in_use=self._is_in_use(), is_environment=False)]

    @translated()
    def remove(self, *ids: str) -> list[str]:
        if self.location in ids:
            with holds.removing():
                return [self.location] if not self._is_in_use() and self._remove_whole() else []
        with self.visit() as visit:
            gone, is_empty = super().remove(*ids), not visit("list")
        if is_empty:
            self._remove_whole()
        return gone

    def sweep(self) -> None:
        """Nothing can use or measure a store whose base image has been removed."""
        if not found(self._api.inspect_image, self._image):
            self._remove_whole()

    def _keeper(self) -> Container:
        self._api.create_volume(self.location, labels={LABEL: "1"})
        return Container(
            self._api,
            self._image,
            ["sleep", _OWNER_SECONDS if self.is_ours else _GUEST_SECONDS],
            {"binds": [f"{self.location}:/store:rw"]},
            labels=dict.fromkeys([_KEEPS] if self.is_ours else [_KEEPS, _GUEST_OF], self.location),
            working_dir="/store",
            platform=self._platform,
            stop_signal="SIGKILL",  # or Podman waits ten seconds for a signal that `sleep` ignores
        )

    def _visitors(self, label: str) -> int:
        running = self._api.containers(filters={"label": f"{label}={self.location}"})
        return sum(not ownership.is_orphan(each["Names"][0].lstrip("/")) for each in running)

    def _is_ready(self, identity: str) -> bool:
        """A visit's answer keeps for an hour if nothing seems changed."""
        view = found(self._api.inspect_volume, self.name_of(identity))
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

    def _busy(self, keys: Collection[str]) -> set[str]:
        if not self.is_ours and self._visitors(_KEEPS) > 1:
            return set(keys)
        running = self._api.containers(all=True, filters={"label": RUNS_IN})
        views = {container["Labels"][RUNS_IN] for container in running}
        held = super()._busy(keys) if self.is_ours else set()
        return held | {key for key in keys if self.name_of(key) in views}

    def _is_in_use(self) -> bool:
        """Any of it, for a caller that is not visiting."""
        return bool(self._visitors(_KEEPS) or self._busy([view.rpartition("-")[2] for view in self._views()]))

    def _release(self, identity: str) -> bool:
        view = self.name_of(identity)
        return not found(self._api.inspect_volume, view) or removed(self._api.remove_volume, view)

    def _remove_whole(self) -> bool:
        """The engine refuses while the store has a visitor."""
        views = self._views()
        if is_gone := removed(self._api.remove_volume, self.location):
            for view in views:
                removed(self._api.remove_volume, view)
        return is_gone

    def _views(self) -> list[str]:
        return _volumes_named(self._api, self.name_of(""))

    def _facts(self) -> dict[str, Any]:
        return found(self._api.inspect_volume, self.location)

    def _view_options(self, folder: str) -> dict[str, str]:
        """The path is the engine's own, wherever that runs."""
        bind = {"type": "none", "o": "bind", "device": f"{self._facts()['Mountpoint']}/{folder}"}
        return {} if self._by_subpath else bind


def _folder() -> str:
    """By its path alone. Throwaway containers have a new host name each, and would each leave a store behind."""
    return hashlib.sha256(bytes(paths.cache(""))).hexdigest()[:8]


def _volumes_named(api: docker.APIClient, start: str) -> list[str]:
    names = (volume["Name"] for volume in api.volumes()["Volumes"] or [])
    return [name for name in names if name.startswith(start)]
