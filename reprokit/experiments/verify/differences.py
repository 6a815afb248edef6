"""What differs between the case before a fix and after it."""

from reprokit import frameworks
from reprokit.cases.case import Case
from reprokit.cases.requirements import package_name
from reprokit.cases.sources import commit_of
from reprokit.engines.base import Environment
from reprokit.errors import BuildError
from reprokit.experiments.verify.checkouts import changed_files
from reprokit.experiments.verify.fixes import Fix
from reprokit.runs.findings.verification import PackageDifference, Verification
from reprokit.trials.runner import Runner


def describe_sides(found: Verification, runner: Runner, fix: Fix, fixed: Case) -> None:
    """Names the two sides and lists the other changes. Warns of a fix that may not be in play."""
    case, before, after = runner.case, runner.prepare.environment(runner.case), _built(runner, fixed)
    found.before.name = ", ".join(_commit(case, fix) + _named(before, case, fix))
    found.after.name = ", ".join(
        _commit(fixed, fix) + (_named(after, fixed, fix) if after else fix.names(case))
    )
    found.changed_files = changed_files(case, fixed)
    if fix.has_new_test:
        runner.warn(f"The test is new, so the fix's `{case.config.script}` ran on both sides.")
    if case.config.test and any(name.rpartition("/")[2] == "conftest.py" for name in found.changed_files):
        runner.warn("The fix changes a `conftest.py`, so the tests may not do the same on both sides.")
    if after is None:
        return
    then, now = ({"python": each.python, **each.packages} for each in (before, after))
    found.other_changes = [
        PackageDifference(package=name, before=then.get(name), after=now.get(name))
        for name in sorted(then | now)
        if then.get(name) != now.get(name) and not fix.covers(name, case)
    ]
    if is_same_code(runner, fixed):
        runner.warn("The fix changes no package and no file of the case.")
    elif fix.names(case) and not any(fix.covers(name, case) for name in before.packages):
        runner.warn(f"Before the fix, the case's environment had no {' and no '.join(fix.names(case))}.")


def is_same_code(runner: Runner, fixed: Case) -> bool:
    before, after = runner.prepare.environment(runner.case), _built(runner, fixed)
    has_same_packages = after and (after.packages, _local(after)) == (before.packages, _local(before))
    return bool(has_same_packages and fixed.files == runner.case.files)


def _built(runner: Runner, case: Case) -> Environment | None:
    try:
        return runner.prepare.environment(case)
    except BuildError:
        return None


def _commit(case: Case, fix: Fix) -> list[str]:
    project = case.config.project
    if not (fix.checkout and project and project.commit) or case.has_another_project:
        return []
    return [f"commit {project.commit[:7]}" + " with changes" * project.changed]


def _local(environment: Environment) -> dict[str, str]:
    return {each.name: each.digest for each in environment.lock.of_kind("file")} if environment.lock else {}


def _named(environment: Environment, case: Case, fix: Fix) -> list[str]:
    """A path would tell the report's readers about this machine, and a wheel's hash would be taken for a commit."""
    local, project = _local(environment), case.config.project
    commits = {package_name(path, "python"): commit_of(path) for path in case.config.environment.sources}
    builds = {
        name: f" at commit {commits[name]}" if commits.get(name) else " (local build)" for name in local
    }
    return [
        f"{frameworks.title(name)} {version}{builds.get(name, '')}"
        for name, version in environment.packages.items()
        if fix.covers(name, case) and (case.has_another_project or not (project and project.package == name))
    ]
