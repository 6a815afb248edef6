"""Build a wheel from the archive in the folder `source` beside this file: build_wheel.py [HOOK FOLDER]

It runs in an environment that has the build's requirements. The log goes to stderr. On stdout come a line of JSON
and then the wheel. If the build wants more than `plan.json` says that it was given, that line names them instead.
"""

import importlib
import json
import os
import shutil
import subprocess
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def main() -> None:
    archive = os.path.join(_HERE, "source", os.listdir(os.path.join(_HERE, "source"))[0])
    work = os.getcwd()
    out, source = os.path.join(work, "out"), os.path.join(work, "unpacked")
    os.mkdir(out)
    shutil.unpack_archive(archive, source)
    if len(os.listdir(source)) == 1:
        source = os.path.join(source, os.listdir(source)[0])
    _set_variables(work, source)
    _offer_crates(work)

    def in_own_process(hook: str) -> object:
        command = [sys.executable, "-s", os.path.join(_HERE, "build_wheel.py"), hook, out]
        if subprocess.call(command, cwd=source, stdout=sys.stderr, stdin=subprocess.DEVNULL):
            sys.exit(1)
        with open(os.path.join(out, "answer.json")) as file:
            return json.load(file)

    if not _plan()["has_all"]:
        wanted = in_own_process("get_requires_for_build_wheel")
        if isinstance(wanted, list) and not set(wanted) <= set(_plan()["given"]):
            print(json.dumps({"needs": wanted}))
            return
    name = str(in_own_process("build_wheel"))
    print(json.dumps({"wheel": name}), flush=True)
    with open(os.path.join(out, name), "rb") as wheel:
        shutil.copyfileobj(wheel, sys.stdout.buffer)


def call_hook(hook: str, out: str) -> None:
    plan = _plan()
    sys.path[:1] = [os.path.abspath(folder) for folder in plan["backend_path"]]
    module, _, inner = plan["backend"].partition(":")
    backend = importlib.import_module(module)
    for name in filter(None, inner.split(".")):
        backend = getattr(backend, name)
    answer = backend.build_wheel(out) if hook == "build_wheel" else getattr(backend, hook, list)()
    with open(os.path.join(out, "answer.json"), "w") as file:
        json.dump(answer, file)


def _plan() -> dict:  # type: ignore[type-arg]
    with open(os.path.join(_HERE, "plan.json")) as file:
        return dict(json.load(file))


def _offer_crates(home: str) -> None:
    """Have cargo take its packages from the folder `crates`, whose files are named for their hashes."""
    given, unpacked = os.path.join(_HERE, "crates"), os.path.join(home, "crates")
    if not os.path.isdir(given):
        return
    os.mkdir(unpacked)
    for name in os.listdir(given):
        before = set(os.listdir(unpacked))
        shutil.unpack_archive(os.path.join(given, name), unpacked)
        for folder in set(os.listdir(unpacked)) - before:
            with open(os.path.join(unpacked, folder, ".cargo-checksum.json"), "w") as file:
                json.dump({"package": name.partition(".")[0], "files": {}}, file)
    os.mkdir(os.path.join(home, ".cargo"))
    with open(os.path.join(home, ".cargo", "config.toml"), "w") as file:
        file.write(f'[source.crates-io]\nreplace-with = "given"\n[source.given]\ndirectory = "{unpacked}"\n')


def _set_variables(home: str, source: str) -> None:
    programs = os.path.join(sys.prefix, "bin")
    jobs = str(_plan()["jobs"])
    os.environ.update(
        HOME=home,
        PATH=f"{programs}:/usr/bin:/bin",
        PYTHONDONTWRITEBYTECODE="1",
        SOURCE_DATE_EPOCH="315619200",
        PIP_NO_INDEX="1",
        CARGO_NET_OFFLINE="true",
        CARGO_BUILD_JOBS=jobs,
        MAX_JOBS=jobs,
        CMAKE_BUILD_PARALLEL_LEVEL=jobs,
    )
    if os.path.exists(os.path.join(programs, "gcc")):
        # As in install.sh: Python's recorded flags link against the system's libc-dev, which the base lacks.
        os.environ.update(CC="gcc", CXX="g++", LDSHARED="gcc -shared", LDCXXSHARED="g++ -shared")
        os.environ[f"CARGO_TARGET_{os.uname().machine.upper()}_UNKNOWN_LINUX_GNU_LINKER"] = "gcc"
        os.environ["CPATH"] = os.path.join(sys.prefix, "include")
    version = os.path.join(source, ".reprokit-version")
    if os.path.exists(version):
        with open(version) as file:
            os.environ["SETUPTOOLS_SCM_PRETEND_VERSION"] = os.environ["PDM_BUILD_SCM_VERSION"] = file.read()


if __name__ == "__main__":
    if sys.argv[1:]:
        call_hook(*sys.argv[1:])
    else:
        main()
