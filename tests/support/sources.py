"""Source trees and git histories, made on the spot."""

import subprocess
import textwrap

PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "{name}"
version = "1.0"
"""

EXTENSION = """
#include <Python.h>
static PyObject *work(PyObject *self, PyObject *unused) {{
    volatile char *block = malloc(1 << 18);
    for (int place = 0; place < 1 << 18; place += 512) block[place] = 1;
    {ending}
    Py_RETURN_NONE;
}}
static PyMethodDef methods[] = {{{{"work", work, METH_NOARGS, NULL}}, {{NULL}}}};
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "fastlib", NULL, -1, methods}};
PyMODINIT_FUNC PyInit_fastlib(void) {{ return PyModule_Create(&module); }}
"""


def extension(leaks):
    """The files of `fastlib`, a C extension whose `work()` takes 256 KiB."""
    return {
        "pyproject.toml": PYPROJECT.format(name="fastlib"),
        "setup.py": "from setuptools import Extension, setup\n"
        "setup(ext_modules=[Extension('fastlib', ['fastlib.c'])])\n",
        "fastlib.c": EXTENSION.format(ending="" if leaks else "free((void *)block);"),
    }


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def state_of(folder):
    """Everything in a folder, `.git` included, with its time."""
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch", "main")

    def git(self, *words):
        settings = ["user.name=Tester", "user.email=tester@example.invalid", "commit.gpgsign=false"]
        command = ["git", *(word for each in settings for word in ("-c", each)), *words]
        return subprocess.run(
            command, cwd=self.folder, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, subject, files=None):
        write(self.folder, files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")
