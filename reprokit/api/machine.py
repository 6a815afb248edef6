"""What reprokit keeps on this machine, and whether it can work there."""

from typing import TYPE_CHECKING, Unpack

from reprokit.api.calls import use_case
from reprokit.api.flags import Flags
from reprokit.options import BaseImage, CleanOptions, Engine, Platform
from reprokit.units import parse_duration, parse_size

if TYPE_CHECKING:
    from reprokit.engines.storage import Kept
    from reprokit.trials.doctor import Finding


@use_case
def list_environments(*, engine: Engine = None) -> "list[Kept]":
    """The built environments, most recently used first."""
    from reprokit.engines import storage

    return storage.environments(storage.reachable_engines(engine))


@use_case
def clean(**options: Unpack[CleanOptions]) -> "list[Kept]":
    """Remove reprokit's environments and downloads, and return what went. Stored runs stay."""
    from reprokit.engines import storage

    flags = Flags(options)
    age = parse_duration(text) if (text := flags.one("older_than")) else None
    size = parse_size(text) if (text := flags.one("max_size")) else None
    return storage.prune(storage.reachable_engines(flags.one("engine")), age, size, "dry_run" in flags)


@use_case
def doctor(
    *, engine: Engine = None, base_image: BaseImage = None, platform: Platform = None
) -> "list[Finding]":
    """Check this machine with a real job, and say how to fix what is wrong."""
    from reprokit.trials.doctor import examine

    return list(examine(engine, base_image, platform))
