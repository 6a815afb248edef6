"""From what a framework's own option says to one release of one package."""

import datetime
import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from reprokit.environments import pypi
from reprokit.environments.target import pythons_with_wheels
from reprokit.errors import ResolveError
from reprokit.frameworks import Framework

_DATED_NIGHTLY = re.compile(r"(?:nightly[-@:=]*|[\d.]+[.-]dev)(\d{4})-?(\d\d)-?(\d\d)")


def choose_release(
    framework: Framework, wanted: str, platform: str, gpu: bool, as_of: datetime.date | None
) -> tuple[str, pypi.PypiRelease]:
    """The package name and release for `2.8`, `2.3.1`, `latest`, `nightly`, a dated nightly or `>=2.5`."""
    wanted = wanted.strip().lower().removeprefix("v")
    if gpu and framework.table and platform != "linux-64":
        raise ResolveError(
            f"The arm64 wheels of {framework.title} cannot use a GPU.",
            "Use an x86-64 machine, give a wheel of your own, or leave out --gpu.",
        )
    if framework.nightly and (wanted == "nightly" or _DATED_NIGHTLY.fullmatch(wanted)):
        return framework.nightly, _nightly(
            framework, wanted, _with_wheels(framework.nightly, platform), as_of
        )
    specifier = _specifier(framework, wanted)
    known = _with_wheels(framework.name, platform)
    fitting = [
        release for release in known if specifier.contains(release.version, bool(specifier.prereleases))
    ]
    if not fitting:
        finals = [str(release.version) for release in known if not release.version.is_prerelease]
        siblings = [version for version in finals if version.split(".")[:2] == wanted.split(".")[:2]]
        if siblings:
            raise _unknown(framework, wanted, f"That series has {', '.join(siblings)}.")
        if platform != "linux-64" and finals:
            raise _unknown(
                framework,
                wanted,
                f"On {platform} they start at {finals[0]}. With Docker, add --platform linux/amd64.",
            )
        raise _unknown(framework, wanted)
    timely = [release for release in fitting if not as_of or not release.date or release.date <= as_of]
    usable = [release for release in timely if not release.yanked] or timely or fitting[:1]
    chosen = _last_upload(usable[-1], known) if gpu else usable[-1]
    version = chosen.version
    series = framework.series_of(str(version))
    name = (series.gpu if gpu else series.cpu) if series else framework.name
    for release in _with_wheels(name, platform):
        if release.version == version:
            return name, release
    return framework.name, chosen


def _last_upload(release: pypi.PypiRelease, known: list[pypi.PypiRelease]) -> pypi.PypiRelease:
    """A post-release mends only the packaging, such as a CUDA extra that asks for what no index has."""
    posts = [
        each
        for each in known
        if each.version.is_postrelease
        and each.version.base_version == str(release.version)
        and not each.yanked
    ]
    return posts[-1] if posts else release


def _with_wheels(name: str, platform: str) -> list[pypi.PypiRelease]:
    return [release for release in pypi.releases(name) if pythons_with_wheels(release, platform)]


def _specifier(framework: Framework, wanted: str) -> SpecifierSet:
    try:
        if wanted == "latest":
            return SpecifierSet()
        if wanted[:1] in "<>=~!":
            return SpecifierSet(wanted)
        version = Version(wanted.removesuffix(".x").removesuffix(".*"))
    except (InvalidSpecifier, InvalidVersion):
        raise _unknown(framework, wanted) from None
    whole_series = len(version.release) < 3 and not version.is_prerelease
    return SpecifierSet(f"=={version}.*" if whole_series else f"=={version}")


def _unknown(framework: Framework, wanted: str, advice: str | None = None) -> ResolveError:
    names = list(framework.series)
    span = f" from {names[0]} to {names[-1]}" if names else ""
    return ResolveError(
        f"There is no {framework.title} release '{wanted}' for this platform.",
        advice or f"Give a release{span} (2.8, 2.3.1), latest, nightly or a wheel.",
    )


def _nightly(
    framework: Framework, wanted: str, published: list[pypi.PypiRelease], as_of: datetime.date | None
) -> pypi.PypiRelease:
    known = [release for release in published if release.version.dev]
    known.sort(key=lambda release: release.version.dev or 0)
    if dated := _DATED_NIGHTLY.fullmatch(wanted):
        fitting = [release for release in known if release.version.dev == int("".join(dated.groups()))]
    else:
        last_day = int(f"{as_of or datetime.date.max:%Y%m%d}")
        fitting = [release for release in known if (release.version.dev or 0) <= last_day]
    if not fitting:
        kept = f"from {known[0].version} to {known[-1].version}" if known else "none"
        when = f" as of {as_of}" if as_of else ""
        raise ResolveError(
            f"The index has no {framework.title} nightly for '{wanted}'{when}.",
            f"Old nightlies get deleted, and some days have none; it has {kept}. Use the nearest release.",
        )
    return fitting[-1]
