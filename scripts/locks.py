"""Resolve images/locks again: the bundled cases, the S3 service, the tools and the bare interpreters."""

import os
import shutil

from reprokit import paths
from reprokit.cases.loading import bundled_cases, load_case
from reprokit.cases.model import EnvironmentSpec
from reprokit.environments import tools
from reprokit.environments.resolve import resolve, resolve_case

PLATFORM = "linux-64"


def main() -> None:
    folder = paths.bundled("images") / "locks"
    before = folder.rename(folder.with_name(".locks-before"))
    folder.mkdir()
    os.environ["REPROKIT_REFRESH_LOCKS"] = "1"
    try:
        tools.tools(PLATFORM)
        tools.bubblewrap(PLATFORM)
        for spec in (tools.S3_SERVER, EnvironmentSpec(), EnvironmentSpec(tf="2.8")):
            resolve(spec, "python", PLATFORM)
        for name in bundled_cases():
            resolve_case(load_case(name), PLATFORM)
    except BaseException:
        shutil.rmtree(folder)
        before.rename(folder)
        raise
    shutil.rmtree(before)
    print(*sorted(path.name for path in folder.iterdir()), sep="\n")


if __name__ == "__main__":
    main()
