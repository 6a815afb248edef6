"""What a second environment costs, and the first beside uv: sharing.py [local|docker]"""

import sys
from dataclasses import replace
from pathlib import Path

from cold import cold
from timing import Timed, alternated, heading, show, show_ratio, timed

from reprokit.engines.base import host_platform
from reprokit.environments import downloads, tools
from reprokit.units import format_size

TF, PYTHON, DAY, WEEK_LATER = "2.13.1", "3.10", "2023-09-26", "2023-10-03"
SMALL = "humanize"
_FLAGS = ["--tf", TF, "--python", PYTHON]
_MORE = {"one more": ["--with", SMALL], "later": ["--as-of", WEEK_LATER]}


def main(engine: str = "") -> None:
    heading()
    if engine != "docker":
        _local()
    if engine != "local":
        disk: dict[str, int] = {}
        times = alternated(lambda: _ours("docker", ["later"], disk))
        show_ratio("A week later, Docker", times["later"], times["cold"], "The cold build", 0.25)
        _show_disk(disk, "later", 0.15)


def _local() -> None:
    disk: dict[str, int] = {}
    with cold("local") as bare:
        bare.build("--no-sandbox", "--python", PYTHON)
        python = Path(bare.built[0]["location"], "env/bin/python")
        times = alternated(lambda: _ours("local", [*_MORE], disk), lambda: _uv(python), _on_an_interpreter)
    show_ratio("Cold, local", times["cold"], times["uv cold"], "uv, empty cache", 1.2)
    show_ratio(
        "Given the interpreter, to an import", times["wheels"], times["uv import"], "uv, empty cache", 0.7
    )
    show_ratio("Plus one package, local", times["one more"], times["uv warm"], "uv, warm cache", 0.5)
    _show_disk(disk, "one more", 0.05)
    show_ratio("A week later, local", times["later"], times["cold"], "The cold build", 0.25)
    _show_disk(disk, "later", 0.15)


def _ours(engine: str, more: list[str], disk: dict[str, int]) -> dict[str, Timed]:
    """Each build's time. The bytes that it added go into `disk`."""
    times, before = {}, 0
    with cold(engine) as fresh:
        for name in ["cold", *more]:
            times[name] = fresh.build(*_FLAGS, *_MORE.get(name, []))
            disk[name] = fresh.disk_bytes() - before
            before += disk[name]
        if fresh.built[0]["as_of"] != DAY or fresh.built[0]["packages"] == fresh.built[-1]["packages"]:
            raise SystemExit(f"The first build must be as of {DAY}, and the last must have other packages.")
    return times


def _on_an_interpreter() -> dict[str, Timed]:
    """uv is given its interpreter, which a cold reprokit has to download and install."""
    with cold("local") as fresh:
        fresh.build("--python", PYTHON)
        built = fresh.build(*_FLAGS)
        return {"wheels": _with_import(built, Path(fresh.built[-1]["location"], "env"))}


def _with_import(built: Timed, prefix: Path) -> Timed:
    """Bytecode that an installer leaves out is paid for by the first trial."""
    first = timed(prefix / "bin/python", "-B", "-c", "import tensorflow")
    return replace(
        built, seconds=built.seconds + first.seconds, cpu_seconds=built.cpu_seconds + first.cpu_seconds
    )


def _uv(python: Path) -> dict[str, Timed]:
    uv = next(downloads.unpacked(tools.tools(host_platform())["uv"]).glob("*.data/scripts/uv"))
    times = {}
    with cold("local") as fresh:
        cache = str(fresh.folder / "uv")
        for name, more in ("uv cold", []), ("uv warm", [SMALL]):
            target = fresh.folder / name.replace(" ", "-")
            timed(uv, "venv", "--python", python, target, UV_CACHE_DIR=cache)
            install = [uv, "pip", "install", "--compile-bytecode", "--exclude-newer", DAY, "--python", target]
            times[name] = timed(*install, f"tensorflow-cpu=={TF}", *more, UV_CACHE_DIR=cache)
        times["uv import"] = _with_import(times["uv cold"], fresh.folder / "uv-cold")
    return times


def _show_disk(disk: dict[str, int], name: str, most: float) -> None:
    share = disk[name] / disk["cold"]
    figure = f"+{share:.1%}: {format_size(disk[name])}"
    show("Its disk", figure, format_size(disk["cold"]), f"+{most:.0%}", share <= most)


if __name__ == "__main__":
    main(*sys.argv[1:])
