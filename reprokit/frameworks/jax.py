"""JAX."""

import re
from collections.abc import Mapping

from reprokit.frameworks.base import Framework, Gpu
from reprokit.frameworks.cures.jax import cures
from reprokit.frameworks.in_reports import InReports
from reprokit.frameworks.remedies import setting

_NUMBER = r"\d\.\d{1,2}\.\d{1,2}[\w.+]{0,30}"
# The form from 2022 to early 2024 asked for both in one field, and printed NumPy's and Python's bare.
_BOTH = re.compile(r"jax ?/ ?jaxlib version are you using\W{0,12}([^\n]{1,200}(?:\n[^\n#]{1,100})?)", re.I)
_SYSTEM = re.compile(rf"additional system info\W{{0,12}}({_NUMBER})\s(3\.\d{{1,2}}\.\d{{1,2}})\b", re.I)
_ACCELERATOR = re.compile(
    r"accelerator\(s\) are you using\W{0,12}(?![^\n]*\bcpu\b)([^\n]{0,40}\b(?:gpu|cuda)\b[^\n]{0,40})"
    r"|device info: ((?:nvidia|tesla|quadro)[^\n,]{1,80}?)(?:-\d+)?,"
    r"|jax\.devices \([^\n]{1,40}\): \[(cuda|gpu)",
    re.I,
)
_FAMILY = ("chex", "diffrax", "equinox", "flax", "jaxlib", "jaxopt", "numpyro", "optax")


def _versions_in_form(text: str) -> dict[str, str]:
    found = {}
    if (both := _BOTH.search(text)) and (numbers := re.findall(_NUMBER, both[1])):
        is_core_first = re.match(r"(?i)\W*jaxlib", both[1]) and len(numbers) > 1
        found = dict(zip(("jaxlib", "jax") if is_core_first else ("jax", "jaxlib"), numbers, strict=False))
    if both and (system := _SYSTEM.search(text)):
        found |= {"numpy": system[1], "python": system[2]}
    return found


def _machine_in_form(text: str) -> dict[str, str]:
    system, card = re.search(r"uname_result\(system='(\w{1,20})'", text), _ACCELERATOR.search(text)
    found = {
        "OS": system and system[1].replace("Darwin", "macOS"),
        "GPU": card and card[card.lastindex or 0],
    }
    # "Linux" alone names no distribution to compare with.
    return {name: value.strip() for name, value in found.items() if value and value != "Linux"}


def _add_needs(packages: list[str], versions: Mapping[str, str], code: str, files: str) -> list[str]:
    if "jax" in versions and {*_FAMILY} & {*packages}:
        packages.append("jax")
    if "jax" in packages:  # older releases cannot be imported without it, and do not require it
        packages.append("jaxlib")
    return []


JAX = Framework(
    name="jax",
    title="JAX",
    shorthand="jax",
    core="jaxlib",
    core_kept_from="0.4.18",
    core_needs={"python-flatbuffers": "flatbuffers"}
    | {name: name for name in ("absl-py", "ml_dtypes", "numpy", "scipy", "six")},
    add_ons=("jax-cuda12-pjrt", "jax-cuda12-plugin", "jaxlib"),
    leads=False,
    modules=("jax",),
    hub_weights="*.msgpack",
    shown_with=("jaxlib",),
    allocator_variables=("XLA_PYTHON_CLIENT_",),
    cuda_extra="cuda12",
    cuda_extra_since="0.4.22",
    gpu=Gpu(
        check="import jax\nsees_gpu = any(device.platform == 'gpu' for device in jax.devices())",
        step=(
            "import jax.numpy as jnp\n"
            "loss = lambda kernel: jax.lax.conv(jnp.ones((8, 3, 8, 8)), kernel, (1, 1), 'VALID').sum()\n"
            "jax.jit(lambda kernel: kernel - jax.grad(loss)(kernel))(jnp.ones((4, 3, 3, 3))).block_until_ready()"
        ),
    ),
    cures=cures,
    switches=lambda source, packages: [
        setting("no-jit", "no JIT", JAX_DISABLE_JIT="1"),
        setting("64-bit", "64-bit numbers", JAX_ENABLE_X64="1"),
    ],
    in_reports=InReports(
        family=_FAMILY,
        uses_gpu=(r"\bdevices\(['\"](?:gpu|cuda)['\"]|\bbackend ?= ?['\"](?:gpu|cuda)['\"]",),
        usual_imports={"jax": "import jax", "jnp": "import jax.numpy as jnp"},
        versions_in_form=_versions_in_form,
        machine_in_form=_machine_in_form,
        add_needs=_add_needs,
    ),
)
