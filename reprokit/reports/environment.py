"""The environment block, whose labels follow the frameworks' issue forms."""

from dataclasses import dataclass

from reprokit import frameworks
from reprokit.bugs.versions import libraries
from reprokit.environments.lock import Lock
from reprokit.frameworks import Framework
from reprokit.reports import project
from reprokit.reports.groups import Results
from reprokit.runs.model import EnvironmentRecord, Machine, Trial
from reprokit.text import counted
from reprokit.units import format_size

_ON_CPU = "none (CPU only)"


@dataclass(frozen=True)
class Field:
    name: str
    value: str
    is_for_forms: bool = False
    """An issue form has a field for it, but a reply does not need it."""


def environment_fields(results: Results, lock: Lock | None) -> list[Field]:
    """What is known of the environment that the report is about."""
    trial = results.subject
    if trial is None:
        return []
    machine, record = trial.machine or Machine(), results.run.environments.get(trial.environment or "")
    lead = frameworks.leading(trial.packages)
    installed = frameworks.installed(trial.packages)
    named = {each: each.version_in(trial.packages) for each in installed if each.shorthand}
    shown = [name for framework in frameworks.FRAMEWORKS for name in framework.shown_with]
    others = libraries(results.run, trial)
    others |= {name: f"{name} {trial.packages[name]}" for name in shown if name in trial.packages}
    in_own_fields = {each.name for each in (lead, *named) if each}
    on_cpu = _ON_CPU if any(each.gpu for each in installed) and record and not record.spec.gpu else None
    fields = {
        **project.fields(results),
        **({f"{lead.title} version": lead.version_in(trial.packages)} if lead else {}),
        "Source": _source(lead, trial, lock) if lead and lock else None,
        **{f"{each.title} version": version for each, version in named.items()},
        **{f"{each.title} build": each.build_in(trial.packages) for each in named},
        "Packages": ", ".join(text for name, text in others.items() if name not in in_own_fields),
        "Python version": trial.python if not trial.node else None,
        "Node version": trial.node,
        "Packages as of": _dated(record),
        "OS platform and distribution": machine.os,
        "CUDA/cuDNN version": _cuda(record) or on_cpu,
        "GPU model and memory": _gpu(machine) or on_cpu,
        "Machine": _machine(machine, results.config.limits.cpus),
        **results.details.settings,
        "Memory limit": _limit(trial, machine),
        "Services": "a local S3 server, outside the limit" if _uses_s3(results, trial) else None,
        "Engine": " ".join(filter(None, [trial.engine, machine.engine_version])),
        "Base": f"`{record.base}`" if record else None,
        "Image digest": f"`{record.image}`" if record and record.image else None,
    }
    return [Field(name, value, value == _ON_CPU) for name, value in fields.items() if value]


def nightly_answer(results: Results) -> str:
    """The form's question about nightly builds has only Yes and No."""
    shown = [trial.packages for trial in results.run.trials if trial.shows_bug]
    versions = (
        lead.version_in(packages) or "" for packages in shown if (lead := frameworks.leading(packages))
    )
    return "Yes" if any("dev" in version for version in versions) else "No"


def _source(framework: Framework, trial: Trial, lock: Lock) -> str:
    name = framework.package_in(trial.packages)
    own = [package.detail for package in lock.of_kind("file") if package.name == name]
    return f"a local wheel, `{own[0]}`" if own else f"binary, the `{name}` wheel"


def _uses_s3(results: Results, trial: Trial) -> bool:
    without = {variant.name for variant in results.config.variants if not variant.services}
    return results.config.services.s3 is not None and trial.variant not in without


def _dated(record: EnvironmentRecord | None) -> str | None:
    if record and not record.locked:
        return "not locked: an interpreter that was already installed"
    return str(record.as_of) if record and record.as_of else None


def _cuda(record: EnvironmentRecord | None) -> str | None:
    if not record or not record.cuda:
        return None
    return f"CUDA {record.cuda}" + (f", cuDNN {record.cudnn}" if record.cudnn else "")


def _gpu(machine: Machine) -> str:
    memory = format_size(machine.gpu_memory_bytes) if machine.gpu_memory_bytes else None
    driver = f"driver {machine.gpu_driver}" if machine.gpu_driver else None
    return ", ".join(filter(None, [machine.gpu_card, memory, driver]))


def _machine(machine: Machine, cpus: float | None) -> str:
    glibc, kernel = machine.glibc and f"glibc {machine.glibc}", machine.kernel and f"kernel {machine.kernel}"
    cores = counted(machine.cores, "core") if machine.cores else None
    cores = f"{cores} (limited to {cpus:g})" if cores and cpus else cores
    architecture = f"{machine.architecture} (emulated)" if machine.emulated else machine.architecture
    return ", ".join(filter(None, [glibc, kernel, architecture, cores]))


def _limit(trial: Trial, machine: Machine) -> str:
    size = format_size(trial.limit_bytes)
    if trial.limit_by == "cgroup":
        return f"{size}, by cgroup" + (f" v{machine.cgroup_version}" if machine.cgroup_version else "")
    return f"{size}, by a watchdog" if trial.limit_by else size
