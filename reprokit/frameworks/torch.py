"""PyTorch."""

import re
from collections.abc import Collection, Iterable, Mapping

from reprokit.frameworks.base import Framework, Remedy
from reprokit.frameworks.cures.torch import cures
from reprokit.frameworks.in_reports import InReports
from reprokit.frameworks.keras import back_end_variable
from reprokit.frameworks.observed import Observed
from reprokit.frameworks.switches import Switch, argument, setting, statement


class _InReports(InReports):
    aliases = "pytorch"
    family = ("pytorch-lightning", "torchaudio", "torchvision")
    repositories = {
        "lightning-ai/lightning": "pytorch-lightning",
        "pytorch/audio": "torchaudio",
        "pytorch/vision": "torchvision",
    }
    downloads = (r"\btorch\.hub\.load\(",)
    stand_ins = {
        "data": r"MNIST\b|\bCIFAR100?\b",
        "weights": r"\bpretrained\w* ?=|\bweights ?=|_Weights\b|\bmodels\.[\w.]+\(True",
        # A script that asks whether there is a GPU may still use one without asking.
        "cpu": r"\.cuda\(|\.cuda\.(?:synchronize|set_device|reset_|memory_summary)"
        r"|(?m:^(?!.*is_available).*['\"]cuda(?::\S{1,20})?['\"])",
    }
    uses_gpu = (r"\.cuda\(|['\"]cuda(?::\d)?['\"]",)
    majors = (0, 1, 2, 3)
    boilerplate = (
        # Lines of `collect_env` whose numbers are not PyTorch's version.
        r"(?:cuda|rocm) used to build pytorch(?=:)",
        r"please copy and paste the output from our\s[\s\S]{0,500}?python3? collect_env\.py",
    )

    def usual_imports(self, code: str) -> dict[str, str]:
        return {"torch": "import torch", "torchvision": "import torchvision"}

    def namespaces(self, imports: Collection[str]) -> list[str]:
        return ["torch.utils.data"]

    def add_needs(self, packages: list[str], versions: Mapping[str, str], code: str, files: str) -> list[str]:
        if "torch" in versions and {*self.family} & {*packages}:
            packages.append("torch")
        if "torch" in packages and "numpy" in versions:  # a build works with only some releases of it
            packages.append("numpy")
        return []


class PyTorch(Framework):
    name = "torch"
    title = "PyTorch"
    shorthand = "torch"
    add_ons = ("functorch", "torchaudio", "torchtext", "torchvision", "triton", "xformers")
    expects = ("numpy",)
    leads = False
    modules = ("torch",)
    allocator_variables = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_NO_CUDA_MEMORY_CACHING")
    hub_weights = "*.bin"
    gpu_check = "import torch\nsees_gpu = torch.cuda.is_available()"
    gpu_step = (
        "device = 'cuda' if sees_gpu else 'cpu'\n"
        "model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Linear(6, 1)).to(device)\n"
        "model(torch.ones(8, 3, 8, 8, device=device)).sum().backward()\n"
        "torch.optim.SGD(model.parameters(), 0.1).step()\n"
        "model[1].bias.item()"
    )
    thread_variables = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")
    has_mechanisms = True
    in_reports = _InReports()

    def variables(self, packages: Mapping[str, str]) -> dict[str, str]:
        return back_end_variable("torch", packages)

    def build_in(self, packages: Mapping[str, str]) -> str:
        label = packages[self.name].partition("+")[2]
        if label.startswith("cpu"):
            return "for the CPU only"
        if cuda := re.match(r"cu(\d+)(\d)\b", label):
            return f"for CUDA {cuda[1]}.{cuda[2]}"
        if label:
            return f"`{label}`"
        runtime = next((each for name, each in packages.items() if "nvidia-cuda-runtime" in name), None)
        return "the default one" + (f", for CUDA {'.'.join(runtime.split('.')[:2])}" if runtime else "")

    def cures(self, case: Observed) -> Iterable[Remedy]:
        return cures(case)

    def switches(self, source: str, packages: Mapping[str, str]) -> list[Switch]:
        found = []
        if re.search(r"torch\.compile|_dynamo", source):
            found.append(setting("eager", "eager mode", TORCHDYNAMO_DISABLE="1"))
        if re.search(r"\bjit\.", source):
            found.append(setting("no-torchscript", "TorchScript off", PYTORCH_JIT="0"))
        return [
            *found,
            argument("no-workers", "no loader workers", "num_workers", r"[1-9]\d*", "0"),
            statement(
                "onednn-off", "oneDNN off", "torch.backends.mkldnn.enabled = False", "import torch", ["torch"]
            ),
            setting("no-simd", "no vector instructions", ATEN_CPU_CAPABILITY="default"),
        ]
