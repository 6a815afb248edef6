"""`reprokit build`: an environment with no trial."""

from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.cases.overrides import Overrides
from reprokit.engines.base import describe
from reprokit.engines.choose import EngineChoice
from reprokit.engines.platforms import open_for
from reprokit.engines.source_builds import lock_for
from reprokit.environments import cuda, tools
from reprokit.environments.resolve import resolve
from reprokit.environments.target import python_of
from reprokit.errors import InputError
from reprokit.experiments.replay.source import open_case


def case_or_bare(reference: str | None, overrides: Overrides) -> Case:
    """The named case, or one with an empty script that stands for the flags alone."""
    if reference:
        return open_case(reference, overrides)
    is_node = overrides.node or any(text.startswith("@") for text in overrides.requirements)
    script = "repro.js" if is_node else "repro.py"
    return overrides.apply(Case("environment", CaseConfig(script=script), {script: b""}))


def build_case(choice: EngineChoice, case: Case) -> dict[str, object]:
    """Build all that the case's trials need, and describe it. A GPU environment builds with no GPU."""
    if choice.interpreter:
        raise InputError("Your own interpreter needs no build.", "Give --python a version.")
    engine = open_for(choice, [case])
    lock = lock_for(engine, case)
    environment = engine.build(lock)
    if case.config.services.s3:
        engine.build(resolve(tools.S3_SERVER, "python", lock.platform))
    return {
        "format": 1,
        "engine": engine.name,
        "environment": environment.id,
        "platform": lock.platform,
        "base": environment.base,
        "location": environment.location,
        "as_of": lock.as_of and str(lock.as_of),
        "python": python_of(lock),
        "node": lock.conda_version("nodejs"),
        "packages": lock.versions,
        "cuda": cuda.cuda_version(lock),
        "cudnn": cuda.cudnn_version(lock),
        "cuda_libraries": cuda.needed_libraries(lock),
        "description": describe(lock),
    }
