"""PyTorch."""

import re
from collections.abc import Iterator, Mapping

from reprokit.frameworks.base import Framework, Gpu
from reprokit.frameworks.cures.torch import cures
from reprokit.frameworks.in_reports import InReports
from reprokit.frameworks.remedies import Remedy, argument, setting, statement

_FAMILY = ("pytorch-lightning", "torchaudio", "torchvision")


def _add_needs(packages: list[str], versions: Mapping[str, str], code: str, files: str) -> list[str]:
    if "torch" in versions and {*_FAMILY} & {*packages}:
        packages.append("torch")
    if "torch" in packages and "numpy" in versions:  # a build works with only some releases of it
        packages.append("numpy")
    return []


def _build_in(packages: Mapping[str, str]) -> str:
    label = packages["torch"].partition("+")[2]
    if label.startswith("cpu"):
        return "for the CPU only"
    if cuda := re.match(r"cu(\d+)(\d)\b", label):
        return f"for CUDA {cuda[1]}.{cuda[2]}"
    if label:
        return f"`{label}`"
    runtime = next((each for name, each in packages.items() if "nvidia-cuda-runtime" in name), None)
    return "the default one" + (f", for CUDA {'.'.join(runtime.split('.')[:2])}" if runtime else "")


def _switches(source: str, packages: Mapping[str, str]) -> Iterator[Remedy]:
    if re.search(r"torch\.compile|_dynamo", source):
        yield setting("eager", "eager mode", TORCHDYNAMO_DISABLE="1")
    if re.search(r"\bjit\.", source):
        yield setting("no-torchscript", "TorchScript off", PYTORCH_JIT="0")
    yield from argument("no-workers", "no loader workers", source, "num_workers", r"[1-9]\d*", "0")
    code = "torch.backends.mkldnn.enabled = False"
    yield from statement("onednn-off", "oneDNN off", source, code, "import torch", ["torch"])
    yield setting("no-simd", "no vector instructions", ATEN_CPU_CAPABILITY="default")


PYTORCH = Framework(
    name="torch",
    title="PyTorch",
    shorthand="torch",
    add_ons=("functorch", "torchaudio", "torchtext", "torchvision", "triton", "xformers"),
    expects=("numpy",),
    leads=False,
    modules=("torch",),
    allocator_variables=("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_NO_CUDA_MEMORY_CACHING"),
    hub_weights="*.bin",
    thread_variables=("OMP_NUM_THREADS", "MKL_NUM_THREADS"),
    gpu=Gpu(
        check="import torch\nsees_gpu = torch.cuda.is_available()",
        step=(
            "device = 'cuda' if sees_gpu else 'cpu'\n"
            "model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Linear(6, 1)).to(device)\n"
            "model(torch.ones(8, 3, 8, 8, device=device)).sum().backward()\n"
            "torch.optim.SGD(model.parameters(), 0.1).step()\n"
            "model[1].bias.item()"
        ),
    ),
    cures=cures,
    switches=_switches,
    build_in=_build_in,
    in_reports=InReports(
        family=_FAMILY,
        aliases="pytorch",
        repositories={
            "lightning-ai/lightning": "pytorch-lightning",
            "pytorch/audio": "torchaudio",
            "pytorch/vision": "torchvision",
        },
        downloads=(r"\btorch\.hub\.load\(",),
        stand_ins={
            "data": r"MNIST\b|\bCIFAR100?\b",
            "weights": r"\bpretrained\w* ?=|\bweights ?=|_Weights\b|\bmodels\.[\w.]+\(True",
            # A script that asks whether there is a GPU may still use one without asking.
            "cpu": r"\.cuda\(|\.cuda\.(?:synchronize|set_device|reset_|memory_summary)"
            r"|(?m:^(?!.*is_available).*['\"]cuda(?::\S{1,20})?['\"])",
        },
        uses_gpu=(r"\.cuda\(|['\"]cuda(?::\d)?['\"]",),
        majors=(0, 1, 2, 3),
        boilerplate=(
            # Lines of `collect_env` whose numbers are not PyTorch's version.
            r"(?:cuda|rocm) used to build pytorch(?=:)",
            r"please copy and paste the output from our\s[\s\S]{0,500}?python3? collect_env\.py",
        ),
        usual_imports={"torch": "import torch", "torchvision": "import torchvision"},
        namespaces=("torch.utils.data",),
        add_needs=_add_needs,
    ),
)
