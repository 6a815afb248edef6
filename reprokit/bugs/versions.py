"""The libraries and the interpreter that a trial ran on, in words."""

from reprokit import frameworks
from reprokit.cases.model import Runtime
from reprokit.cases.requirements import package_name
from reprokit.runs.model import Run, Trial
from reprokit.text import listed


def libraries(run: Run, trial: Trial) -> dict[str, str]:
    """The libraries that the case asked for, by package, each in words with the version that it got."""
    record = run.environments.get(trial.environment or "")
    lead = frameworks.leading(trial.packages)
    runtime: Runtime = "node" if trial.node else "python"
    versions = {package_name(name, runtime): version for name, version in trial.packages.items()}
    names = {lead.name: headline} if lead and (headline := frameworks.headline(trial.packages)) else {}
    asked = [package_name(each, runtime) for each in record.spec.requirements] if record else []
    for archive in record.spec.sources if record else []:
        label = archive.removesuffix(".tar.gz").rpartition("-")[2]
        if label.startswith("g"):  # a commit's own version may be anything
            versions[package_name(archive, runtime)] = f"at commit {label[1:]}"
    for name in sorted(dict.fromkeys(asked), key=lambda name: not frameworks.owner(name)):
        if name in versions and not (lead and lead.owns(name)):
            names[name] = f"{frameworks.title(name)} {versions[name]}"
    return names


def version_of(library: str | None, trial: Trial) -> str | None:
    framework = frameworks.owner(library)
    return framework.version_in(trial.packages) if framework else trial.packages.get(library or "")


def on_what(run: Run, trial: Trial) -> str:
    return f" on {where}" if (where := environment(run, trial)) else ""


def environment(run: Run, trial: Trial) -> str:
    """Such as `TensorFlow 2.8.4 (Python 3.9.23)`. Empty where none was made."""
    names = libraries(run, trial)
    runtime = f"Node {trial.node}" if trial.node else trial.python and f"Python {trial.python}"
    # The library that the report is about comes first, even before a framework.
    lead = frameworks.leading(trial.packages)
    library = (run.triage.library if run.triage else None) or run.library
    if library:
        subjects = [lead.name if lead and lead.owns(library) else library]
    else:
        subjects = [each for each in lead.modules if not lead.owns(each)] if lead else []
    own = [name for name in names if name in subjects]
    first = dict.fromkeys([*own, *list(names)[: 1 if lead else 3]])
    named = listed([names[name] for name in first][:3])
    return f"{named} ({runtime})" if named and runtime else named or runtime or trial.label or ""
