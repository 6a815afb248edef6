"""bubblewrap: the host's system folders read-only, the job's own folders, and nothing else."""

import os
import shutil
import subprocess
from pathlib import Path

from reprokit.engines.base import NOBODY, Mount
from reprokit.engines.cache import holds
from reprokit.environments import downloads, tools
from reprokit.errors import EngineError
from reprokit.text import last_lines

_SYSTEM = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/os-release",
    "/etc/alternatives",
    "/sys/devices",
    "/sys/bus",
    "/sys/class",
    "/sys/module",
    "/sys/kernel/mm",
]


class Sandbox:
    def __init__(self, platform: str) -> None:
        """Use the host's bubblewrap, which its security policy knows, or else conda-forge's."""
        self._program, self.variables = shutil.which("bwrap"), {}
        if not self._program or self._problem():
            packages = [p for p in tools.bubblewrap(platform).packages if p.name in ("bubblewrap", "libcap")]
            self._hold = holds.on_downloads(packages)
            folders = {package.name: downloads.unpacked(package) for package in packages}
            self._program = str(folders["bubblewrap"] / "bin/bwrap")
            self.variables = {"LD_LIBRARY_PATH": str(folders["libcap"] / "lib")}
            if problem := self._problem():
                raise EngineError(
                    f"No sandbox can be had here: {problem}",
                    "Use Docker, or allow user namespaces for bubblewrap (on Ubuntu, with an AppArmor "
                    "profile for /usr/bin/bwrap). For a case that you "
                    "trust, `--no-sandbox` runs it with your files and your network in reach.",
                )

    def wrap(
        self,
        command: list[str],
        mounts: list[Mount],
        folder: str,
        variables: dict[str, str],
        *,
        own_network: bool,
    ) -> list[str]:
        words = [str(self._program), "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
        words += ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", "localhost"]
        words += ["--unshare-net"] if own_network else []
        words += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"]
        made: set[Path] = set()
        for mount in [*(Mount(path, path) for path in _SYSTEM if os.path.exists(path)), *mounts]:
            for parent in reversed(Path(mount.target).parents[:-1]):
                if parent not in made:  # bubblewrap would make them closed to other users
                    words += ["--dir", str(parent)]
                    made.add(parent)
            is_device = str(mount.target).startswith("/dev/")
            flag = "--dev-bind" if is_device else "--bind" if mount.writable else "--ro-bind"
            words += [flag, str(mount.source), str(mount.target)]
        words += ["--remount-ro", "/", "--chdir", folder, "--clearenv"]
        for name, value in ({"PATH": "/usr/bin:/bin"} | variables).items():
            words += ["--setenv", name, value]
        if os.geteuid():
            return [*words, "--unshare-user", "--uid", str(NOBODY), "--gid", str(NOBODY), "--", *command]
        # In a user namespace made by root, the case would still own root's files. It becomes nobody instead.
        for capability in ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP"):
            words += ["--cap-add", capability]
        drop = [
            f"--reuid={NOBODY}",
            f"--regid={NOBODY}",
            "--clear-groups",
            "--inh-caps=-all",
            "--bounding-set=-all",
        ]
        return [*words, "--", "setpriv", *drop, "--pdeathsig=keep", *command]

    def _problem(self) -> str | None:
        command = self.wrap(["true"], [], "/", {}, own_network=True)
        result = subprocess.run(command, env=self.variables, capture_output=True, text=True)
        return last_lines(result.stderr, 1) or "bubblewrap failed" if result.returncode else None
