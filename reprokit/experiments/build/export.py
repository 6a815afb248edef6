"""`reprokit export`: a folder that Docker alone can build and run."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import jinja2

from reprokit import paths, progress
from reprokit.cases.case import Case
from reprokit.cases.commands import parse_command, with_console_script
from reprokit.cases.loading import require_empty, write_case
from reprokit.cases.model import CaseConfig
from reprokit.cases.publishing import Cleaning
from reprokit.cases.secrets import REDACTED, Secrets, code_words, secrets_of
from reprokit.engines.base import PREFIX, host_platform
from reprokit.engines.cache import holds
from reprokit.engines.choose import EngineChoice
from reprokit.engines.names import DOCKER_PLATFORMS
from reprokit.engines.platforms import open_for, platform_for
from reprokit.engines.source_builds import lock_for
from reprokit.environments import downloads, network, recipe, tools
from reprokit.environments.lock import Lock, Package
from reprokit.environments.resolve import resolve, resolve_case
from reprokit.environments.target import python_of
from reprokit.errors import InputError
from reprokit.text import listed
from reprokit.trials.services import S3_PORT, s3_variables
from reprokit.units import size_flag

_S3_PREFIX = "/opt/s3"


@dataclass(frozen=True)
class Download:
    url: str
    batch: int
    """One ADD instruction fetches a batch, within which file names differ."""
    path: str
    sha256: str


def export(case: Case, choice: EngineChoice, out: Path) -> None:
    """It needs no engine, unless a source folder must be built."""
    if choice.interpreter:
        raise InputError("Your own interpreter cannot be exported.", "Give --python a version.")
    require_empty(out)
    if case.config.stand_ins.model_dump(exclude_defaults=True):
        progress.warn("An export has no stand-ins, so its script needs the real data, weights or device.")
    if case.config.project:
        progress.warn("The export holds the project's files. Read case/ before you share it.")
    if case.config.server:
        progress.warn("An export starts the server, and sends it no requests.")
    if case.config.data:
        progress.warn("An export has no --data files. Its README.md says how to mount them.")
    clean = Cleaning(case.config, Secrets(secrets_of(case), code_words(case)))
    case = case.with_config(environment=case.config.environment.with_wheels(clean.archive))
    if case.config.environment.sources:
        lock = lock_for(open_for(choice, [case]), case)
    else:
        lock = resolve_case(case, choice.lock_platform or platform_for([case], host_platform()))
    platform, locks = lock.platform, {PREFIX: lock}
    if case.config.services.s3:
        locks[_S3_PREFIX] = resolve(tools.S3_SERVER, "python", platform)
    packages = [
        each
        for lock in locks.values()
        for each in (*tools.tools(platform, python_of(lock)).values(), *lock.packages)
    ]
    with holds.on_downloads(packages):
        _write(clean.case(case), clean, locks, downloads.fetch_all(packages), choice.base, out)
    for names, what in ((clean.left_out, "Left out of the export, as private"), (clean.redacted, "Redacted")):
        if names:
            progress.warn(f"{what}: {listed(sorted(names))}.")


def _write(
    case: Case,
    clean: Cleaning,
    locks: dict[str, Lock],
    fetched: dict[Package, Path],
    base_image: str,
    out: Path,
) -> None:
    config = case.config
    steps = {prefix: list(recipe.steps(lock, base_image)) for prefix, lock in locks.items()}
    own = tools.tools(locks[PREFIX].platform)
    places = _downloads(fetched)
    context = {
        "case": case,
        "config": config,
        "left_out": sorted(clean.left_out),
        "redacted": sorted(clean.redacted),
        "REDACTED": REDACTED,
        "project_command": _project_command(config),
        "base": base_image,
        "platform": next(name for name, own in DOCKER_PLATFORMS.items() if own == locks[PREFIX].platform),
        "has_sources": bool(locks[PREFIX].of_kind("source")),
        "prefix": PREFIX,
        "s3_prefix": _S3_PREFIX,
        "s3_port": S3_PORT,
        "s3_variables": s3_variables(locks[PREFIX].versions, S3_PORT),
        "memory": size_flag(config.limits.memory),
        "downloads": list(places.values()),
        "installers": {name: places[fetched[own[name]]].path for name in ("micromamba", "uv")},
        "steps": [(prefix, step, _inputs(step, places)) for prefix in steps for step in steps[prefix]],
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(paths.bundled("templates") / "export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quote"] = shlex.quote
    files = {
        name.removesuffix(".j2"): templates.get_template(name).render(context)
        for name in templates.list_templates()
    }
    files["environment.lock"] = locks[PREFIX].text()
    files |= {name: script.read_text("utf-8") for name, script in recipe.scripts().items()}
    if config.services.s3:
        files["s3_server.py"] = (paths.PACKAGE / "probe/jobs/s3_server.py").read_text("utf-8")
    write_case(case, out / "case")
    (out / "wheels").mkdir()
    for package in locks[PREFIX].of_kind("file"):
        (out / "wheels" / package.detail).write_bytes(fetched[package].read_bytes())
    for name, text in files.items():
        (out / name).write_text(text, encoding="utf-8", newline="\n")


def _project_command(config: CaseConfig) -> str | None:
    """A project that is installed is imported from there, where its compiled modules are."""
    if not config.project:
        return None
    words = with_console_script(parse_command(config.command or ""), config.project.scripts).words
    paths = [] if config.environment.project else [f"/work/{path}" for path in config.project.paths]
    search = [f"PYTHONPATH={':'.join(paths)}"] if paths else []
    return shlex.join(["env", "-C", f"/work/{config.project.start}", *search, *words])


def _downloads(fetched: dict[Package, Path]) -> dict[Path, Download]:
    places: dict[Path, Download] = {}
    for package, path in fetched.items():
        if path in places:
            continue
        url = "" if package.kind == "file" else network.shown(downloads.url(package))
        name = network.file_name(url) or package.detail
        batch = sum(place.path.endswith(f"/{name}") for place in places.values())
        digest = network.file_hash(path)
        places[path] = Download(url, batch, f"/downloads/{batch if url else 'wheels'}/{name}", digest)
    return places


def _inputs(step: recipe.Step, places: dict[Path, Download]) -> list[tuple[str, str]]:
    """Each input of a step, with the shell command that prints it."""
    inputs = []
    for name, file in step.files.items():
        if isinstance(file, bytes):
            inputs.append((name, f"printf %s {shlex.quote(file.decode())}"))
        else:  # what is no download is an installer, or one of its scripts
            inputs.append(
                (name, shlex.join(["cat", places[file].path if file in places else f"/build/{name}"]))
            )
    return inputs
