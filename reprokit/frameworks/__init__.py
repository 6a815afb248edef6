"""The libraries that reprokit has special knowledge of. A new one is a module here and a line in `FRAMEWORKS`.

A framework only knows things. It reads no index and runs nothing, so every layer may ask it.
"""

from collections.abc import Mapping

from reprokit.frameworks.base import Buffers, Framework, Gpu, Triaged
from reprokit.frameworks.in_reports import InReports
from reprokit.frameworks.jax import JAX
from reprokit.frameworks.keras import variables
from reprokit.frameworks.remedies import Remedy
from reprokit.frameworks.tensorflow import TENSORFLOW
from reprokit.frameworks.tfjs import TENSORFLOW_JS
from reprokit.frameworks.torch import PYTORCH

__all__ = ["Buffers", "Framework", "Gpu", "InReports", "Remedy", "Triaged", "variables"]

FRAMEWORKS = [TENSORFLOW, TENSORFLOW_JS, PYTORCH, JAX]
"""Where an environment has several, the earlier one counts."""
DEFAULT = FRAMEWORKS[0]
"""What is bisected when no package is named and the case uses no other framework."""


def of_runtime(runtime: str) -> list[Framework]:
    return [framework for framework in FRAMEWORKS if framework.runtime == runtime]


def options() -> list[str]:
    """The frameworks' own options, such as `tf`. Each is a field of `EnvironmentSpec` and of `Overrides`."""
    return list(dict.fromkeys(filter(None, (each.key or each.shorthand for each in FRAMEWORKS))))


def called(name: str, runtime: str) -> Framework | None:
    """The framework that a user means by a name. In a JavaScript case, `tensorflow` is TensorFlow.js."""
    named = next(
        (each for each in of_runtime("python") if name.lower() == each.key or each.owns(name.lower())), None
    )
    if named is None or runtime == "python":
        return named
    return next((each for each in of_runtime(runtime) if each.key and each.key == named.key), None)


def owner(package: str | None) -> Framework | None:
    """The framework that a package installs."""
    return next((framework for framework in FRAMEWORKS if package and framework.owns(package)), None)


def spellings() -> list[InReports]:
    """How reports write about each."""
    return [framework.in_reports for framework in FRAMEWORKS]


def installed(packages: Mapping[str, str]) -> list[Framework]:
    """The frameworks among an environment's packages."""
    return [framework for framework in FRAMEWORKS if framework.package_in(packages)]


def leading(packages: Mapping[str, str]) -> Framework | None:
    """The framework that an environment is known by."""
    return next((framework for framework in installed(packages) if framework.leads), None)


def headline(packages: Mapping[str, str]) -> str | None:
    """The leading framework with its version, such as `TensorFlow 2.8.4`."""
    framework = leading(packages)
    return f"{framework.title} {framework.version_in(packages)}" if framework else None


def title(package: str) -> str:
    """What a reply calls a package."""
    framework = owner(package)
    return framework.title if framework and framework.runtime == "python" else package
