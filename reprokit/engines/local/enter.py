"""Enter a job's cgroup and network, then become its command: enter.py JSON.

It is a script of its own because these steps must come between fork and exec, which a threaded
parent cannot do safely.
"""

import ctypes
import json
import os
import sys

OWN_CGROUP = "<own cgroup>"
"""In the command, stands for this process's cgroup v2 folder, which only a started systemd scope knows."""

_NS_GET_USERNS = 0xB701


def main(plan_text: str) -> None:
    import resource  # Windows lacks it, and the engine imports this module before it refuses Windows

    plan = json.loads(plan_text)
    for folder in plan["cgroups"]:
        with open(f"{folder}/cgroup.procs", "w") as members:
            members.write(str(os.getpid()))
    if plan["tasks"]:
        ceiling = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        tasks = plan["tasks"] if ceiling == resource.RLIM_INFINITY else min(plan["tasks"], ceiling)
        resource.setrlimit(resource.RLIMIT_NPROC, (tasks, tasks))
    if plan["peer"]:
        _join_network(plan["peer"])
    with open("/proc/self/cgroup") as groups:
        own = "/sys/fs/cgroup" + groups.read().splitlines()[-1].split(":", 2)[2]
    command = [own if word == OWN_CGROUP else word for word in plan["command"]]
    os.execve(command[0], command, plan["env"])


def _join_network(pid: int) -> None:
    import fcntl

    libc = ctypes.CDLL(None, use_errno=True)
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    # Only root may join it from outside. Anyone else first joins the user namespace that owns it.
    for namespace in [fcntl.ioctl(network, _NS_GET_USERNS), network] if os.geteuid() else [network]:
        if libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), "cannot share the service's loopback")
        os.close(namespace)


if __name__ == "__main__":
    main(sys.argv[1])
