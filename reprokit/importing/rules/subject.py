"""Which library a report is about, and on which release and Python it has the bug."""

from itertools import chain

from reprokit import frameworks
from reprokit.importing.code.libraries import MEASURING_TOOLS, known_modules
from reprokit.importing.report import free_threading
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.releases import Mentions, among, good_and_bad
from reprokit.importing.report.script import Script
from reprokit.importing.report.statements import (
    Place,
)
from reprokit.importing.rules.complaint import Complaint
from reprokit.importing.rules.gaps import listing
from reprokit.importing.rules.requirements import NeededPackages


def find_library(contents: Contents, needs: NeededPackages, repository: str | None) -> str | None:
    """By the repository, then the imports whose version is stated (a form's field first), then the rest."""
    libraries = {*known_modules().values(), *(framework.name for framework in frameworks.FRAMEWORKS)}
    if repository in libraries or repository in needs.packages:
        return repository
    if "installed versions" in contents.text.lower() and "pandas" in contents.stated:
        return "pandas"
    used = [name for name in needs.packages if name not in MEASURING_TOOLS]
    versioned = [name for name in contents.stated if name in used]
    candidates = versioned or used or [name for name in contents.stated if name in libraries]
    cores = {each.core: each.name for each in frameworks.FRAMEWORKS if each.name in candidates}
    candidates = [cores.get(name, name) for name in candidates]
    # Nearly every script imports NumPy, and few reports that name another library are about it.
    return min(candidates, key=lambda name: name == "numpy", default=None)


def must_be_called(
    contents: Contents, needs: NeededPackages, repository: str | None, library: str | None
) -> str | None:
    """The library that the script must call, where no other could be meant."""
    if repository in (library, "python"):
        return repository
    named = {*needs.packages, *contents.stated} - {"python", "node", *MEASURING_TOOLS}
    return library if named == {library} else None


def take_the_bad_release(contents: Contents, library: str) -> str | None:
    """Put a bad release in place of a good one, or of none. Returns the good one."""
    own = contents.versions.get(library)
    roles = good_and_bad(contents, library, own)
    if roles.bad and roles.good and (own is None or (among(own, roles.good) and not among(own, roles.bad))):
        contents.take(library, own := roles.bad[0])
    return next((each for each in roles.good if own and not among(each, [own])), None)


def take_free_threading(contents: Contents, complaint: Complaint, script: Script | None) -> None:
    text, stated, releases = contents.text, contents.versions.get("python"), complaint.releases
    if not (python := free_threading.python_for(text, stated, contents.date)):
        return
    contents.take("python", python, None if stated else "the report names a free-threaded build")
    if releases and releases.name == "python":
        fast = free_threading.baseline(text, releases.fast, is_guessed=bool(complaint.guess))
        complaint.signature["slower_than"] = f"python=={fast}"
    if script and free_threading.forces_the_gil_off(text):
        script.env.setdefault("PYTHON_GIL", "0")


def rival_versions(contents: Contents, library: str) -> list[str]:
    """A form's field settles it within the report, but a later comment may be a correction."""
    taken, own = contents.stated[library], contents.versions[library]
    posts = contents.by_post if taken.place >= Place.PROSE else contents.by_post[1:]
    rivals = (
        each.version.number for each in chain(*posts) if each.name == library and each.place < Place.HINT
    )
    others = [each for each in dict.fromkeys(rivals) if not among(each, [own])]
    return [f"Took {library} {own}, though the report also names {listing(others)}."] if others else []


def other_releases(contents: Contents, library: str) -> list[str]:
    is_settled = contents.stated[library].place == Place.FORM
    named = [] if is_settled else Mentions(library, library).by_name(contents.said)
    return [each for each in dict.fromkeys(named) if not among(each, [contents.versions[library]])]
