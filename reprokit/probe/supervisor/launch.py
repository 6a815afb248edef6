"""The case's folder, variables and first process."""

import contextlib
import glob
import json
import os
import resource
import shutil
import signal
import sys
from typing import Any, Dict, List

from . import project
from .channels import OutputReader
from .processes import set_dumpable


class Folders:
    """Where things are. The engine starts the supervisor in the working folder, with TMPDIR set."""

    def __init__(self, input_folder: str, probe_packages: str) -> None:
        self.input = input_folder
        self.probe_packages = probe_packages
        self.work = os.getcwd()
        self.tmp = os.environ["TMPDIR"]
        self.data = os.path.join(os.path.dirname(self.work), "data")
        self.kernels = os.path.join(os.path.dirname(self.work), "kernels")
        self.environment = os.path.dirname(os.path.dirname(sys.executable))
        self.node_modules = os.path.join(os.path.dirname(self.environment), "node_modules")

    def writable(self, job: Dict[str, Any]) -> List[str]:
        kernels = [self.kernels] if os.path.isdir(self.kernels) else []
        return [self.work, self.tmp, *kernels] + ([self.data] if job["writes_data"] else [])


def copy_case(job: Dict[str, Any], places: Folders) -> List[str]:
    """The names of the files that were copied."""
    for name, target in (("data", places.data), ("node_modules", places.node_modules)):
        if os.path.isdir(target):
            os.symlink(target, os.path.join(places.work, name))
    source = os.path.join(places.input, "case")
    found = (os.path.join(folder, name) for folder, _, files in os.walk(source) for name in files)
    names = [os.path.relpath(path, source) for path in found]
    for name in [*names, *job["given"]]:
        os.makedirs(os.path.dirname(os.path.join(places.work, name)), exist_ok=True)
    for name in names:
        copy = shutil.copyfile(os.path.join(source, name), os.path.join(places.work, name))
        if job["project"] and project.start_of(copy).startswith((b"#!", b"\x7fELF")):
            os.chmod(copy, 0o755)  # files arrive without their modes
    for name in job["given"]:
        os.symlink(os.path.join(os.path.dirname(places.work), "given", name), os.path.join(places.work, name))
    if job["project"]:
        arrange = project.remove_packages if job["project"]["is_replaced"] else project.add_built_files
        arrange(job["project"], places.work, places.environment)
    return names


def start(
    job: Dict[str, Any], places: Folders, outputs: List[OutputReader], board_fd: int, notes_fd: int
) -> int:
    variables = _variables(job, places)
    is_python = bool(job["project"]) or job["script"].lower().endswith(".py")
    if job["project"]:
        variables.update(project.variables(job, places.work, places.input, variables))
    if job["agent"] is not None:
        variables["REPROKIT_AGENT"] = json.dumps(
            dict(job["agent"], extra=os.path.join(places.input, "extra"))
        )
        variables["REPROKIT_BOARD_FD"], variables["REPROKIT_NOTES_FD"] = str(board_fd), str(notes_fd)
        if not is_python:
            variables["REPROKIT_NODE_TOOLS"] = places.probe_packages
    if job["stand_ins"] and is_python:
        # In a file, since a variable has room for only so many tables.
        variables["REPROKIT_STAND_INS"] = os.path.join(places.input, "job.json")
        variables["REPROKIT_NOTES_FD"] = str(notes_fd)
    pid = os.fork()
    if pid:
        for fd in (notes_fd, *(output.write_fd for output in outputs)):
            os.close(fd)
        return pid
    try:
        for number, fd in enumerate([os.open(os.devnull, os.O_RDONLY), *(out.write_fd for out in outputs)]):
            os.dup2(fd, number)
        os.set_inheritable(board_fd, True)
        os.set_inheritable(notes_fd, True)
        os.setsid()
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (job["disk"], job["disk"]))
        _prefer_for_oom_kill()
        if job["project"]:
            os.chdir(job["project"]["start"])
            command = project.command(job, places.input, variables)
        else:
            command = _command(job, places)
        os.execve(command[0], command, variables)
    except Exception as error:
        os.write(2, ("reprokit could not start the case: %s\n" % error).encode())
    os._exit(127)


def client_variables(job: Dict[str, Any], places: Folders) -> Dict[str, str]:
    """The case's own, with no agent."""
    variables = _variables(dict(job, preload=[]), places)
    if job["project"]:
        variables.update(project.variables(dict(job, agent=None), places.work, places.input, variables))
    return variables


def _prefer_for_oom_kill() -> None:
    """The kernel then kills the case, never the supervisor."""
    set_dumpable(True)  # or this process may not write to its own entry
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")


def _command(job: Dict[str, Any], places: Folders) -> List[str]:
    script, measured = job["script"], job["agent"] is not None
    probe = os.path.join(places.input, "probe")
    if job["own_script"]:
        script = os.path.join(probe, "jobs", script)
    elif script.startswith("-"):
        script = "./" + script
    if script.lower().endswith(".py"):
        runner = [sys.executable] + ([os.path.join(probe, "agent", "launch.py")] if measured else [])
    else:
        runner = [os.path.join(places.environment, "bin", "node")]
        runner += ["--require", os.path.join(probe, "node", "agent.js")] if measured else []
    return [*runner, script, *job["args"]]


def _variables(job: Dict[str, Any], places: Folders) -> Dict[str, str]:
    search = [os.path.join(places.environment, "bin"), "/usr/local/bin", "/usr/bin", "/bin"]
    variables = {
        "HOME": places.work,
        "TMPDIR": places.tmp,
        "LANG": "C.UTF-8",
        "PYTHONUNBUFFERED": "1",  # or a kill loses the last lines of output
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
    }
    if job["gpu"]:
        # TensorFlow 2.16.1 does not find its own NVIDIA wheels.
        wheels = os.path.join(places.environment, "lib/python3*/site-packages/nvidia")
        libraries = [os.path.join(places.environment, "lib"), *sorted(glob.glob(wheels + "/*/lib"))]
        for compiler in glob.glob(wheels + "/cuda_nvcc"):  # XLA looks there for ptxas and libdevice
            search.insert(1, compiler + "/bin")  # before a ptxas of the host
            flags = job["env"].get("XLA_FLAGS", "")
            if "xla_gpu_cuda_data_dir" not in flags:
                job["env"]["XLA_FLAGS"] = ("--xla_gpu_cuda_data_dir=%s %s" % (compiler, flags)).strip()
        variables["LD_LIBRARY_PATH"] = ":".join(libraries)
        variables["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # or NVML shows a full card from the start
        variables["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the same for JAX
        variables["CUDA_CACHE_PATH"] = places.kernels
        variables["CUDA_CACHE_MAXSIZE"] = str(2 << 30)
    if job["preload"]:
        variables["LD_PRELOAD"] = " ".join(
            os.path.join(places.input, "extra", name) for name in job["preload"]
        )
    variables["PATH"] = ":".join(search)
    return dict(variables, **job["env"])
