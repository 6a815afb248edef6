"""What can be said of a requirement's marker before the Python and the machine are chosen."""

import itertools

from packaging.markers import Marker

_LINUX = {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux", "extra": ""}


def holds_on_linux(marker: Marker | None) -> bool:
    """For any Python and machine."""
    pythons = (
        {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.9"} for minor in range(6, 20)
    )
    machines = ({"platform_machine": name} for name in ("x86_64", "aarch64"))
    return not marker or any(marker.evaluate(_LINUX | a | b) for a, b in itertools.product(pythons, machines))
