"""`reprokit verify` from one checkout to another, on real engines."""

import shutil

import pytest

from tests.support.index import wheel
from tests.support.sources import PYPROJECT, Repository, extension, state_of, write

pytestmark = pytest.mark.engine

PROJECT = {
    "pyproject.toml": "[project]\nname = 'mytrain'\nversion = '1'\n",
    "mytrain/__init__.py": """
        import time
        from .metrics import Meter

        def fit(steps):
            meter = Meter()
            for step in range(steps):
                meter.update(b"x" * (60_000 + step % 2))
                time.sleep(0.001)
    """,
    "mytrain/metrics.py": """
        class Meter:
            def __init__(self):
                self.history = []

            def update(self, pred):
                self.history.append(pred)
    """,
    "tests/test_fit.py": "import mytrain\n\ndef test_long_fit():\n    mytrain.fit(600)\n",
}
COMMAND = ["--command", "python -c 'import mytrain; mytrain.fit(1000)'"]


def fixed_copy(cli, name, new_line, more=None):
    copy = shutil.copytree(cli.folder / "before", cli.folder / name)
    metrics = PROJECT["mytrain/metrics.py"].replace("self.history.append(pred)", new_line)
    return write(copy, {"mytrain/metrics.py": metrics, **(more or {})})


def answer(done):
    return done["verification"]["fixed"], done["verification"]["finding"]


def test_a_real_fix_of_a_project_is_told_from_a_false_one_and_one_that_raises(cli):
    commit = Repository(cli.folder / "before").commit("Start", PROJECT)
    real = fixed_copy(cli, "real", "self.history[:] = [pred]")
    fixed_copy(cli, "false", "self.history.append(pred[:30_000])")
    fixed_copy(cli, "raises", "self.history.add(pred)")
    state = state_of(real)

    def verify(fix):
        return answer(cli.json("verify", "before", *COMMAND, "--fix", fix))

    assert verify("false") == (False, "remains")
    assert verify("raises") == (None, "fails-otherwise")
    assert verify("real") == (True, "gone")
    comment = cli("report").stdout
    assert f"{commit[:7]} with changes" in comment
    assert cli.last_run()["verification"]["changed_files"] == ["mytrain/metrics.py"]
    assert "`mytrain/metrics.py`" in comment
    assert str(cli.folder) not in comment
    assert state_of(real) == state


def test_a_fix_cannot_pass_by_weakening_the_test(cli):
    write(cli.folder / "before", PROJECT)
    fixed_copy(cli, "after", "self.history += [pred]", {"tests/test_fit.py": "def test_long_fit(): pass"})
    done = cli.json("verify", "before/tests/test_fit.py::test_long_fit", "--fix", "after", "--timeout", "20")
    assert answer(done) == (False, "remains")


def test_a_test_that_comes_with_the_fix_fails_before_it(cli):
    write(cli.folder / "before", PROJECT)
    test = "from mytrain import Meter\ndef test_new():\n    meter = Meter()\n    meter.update(1)\n    meter.last\n"
    fixed_copy(cli, "after", "self.last = pred", {"tests/test_new.py": test})
    done = cli.json("verify", "before/tests/test_new.py::test_new", "--fix", "after")
    assert (done["bug"], *answer(done)) == ("error", True, "gone")
    assert "The test is new" in done["warnings"][0]


@pytest.mark.on_docker
def test_a_projects_own_package_may_come_from_elsewhere_on_either_side(cli):
    files = {
        "pyproject.toml": PYPROJECT.format(name="widget"),
        "check.py": "import widget\nassert widget.FINE\n",
    }
    write(cli.folder / "before", {**files, "src/widget.py": "FINE = False"})
    write(cli.folder / "after", {**files, "src/widget.py": "FINE = True"})
    name, content = wheel("widget", "2.0", code="FINE = True")
    (cli.folder / name).write_bytes(content)
    assert answer(cli.json("verify", "before/check.py", "--fix", name)) == (True, "gone")
    assert answer(cli.json("verify", "after/check.py", "--with", "./before", "--fix", "after")) == (
        True,
        "gone",
    )


def test_a_c_extension_from_commit_to_commit(cli):
    repository = Repository(cli.folder / "fastlib")
    files = extension(leaks=False)
    commits = {
        "before": repository.commit("Leak", extension(leaks=True)),
        "false": repository.commit(
            "Half", {"fastlib.c": files["fastlib.c"].replace("free(", "static int n; if (n++ % 2) free(")}
        ),
        "raises": repository.commit(
            "Raise", {"fastlib.c": files["fastlib.c"].replace("Py_RETURN_NONE", "return PyErr_NoMemory()")}
        ),
        "real": repository.commit("Mend", files),
    }
    for name, commit in commits.items():
        repository.git("worktree", "add", "--detach", f"../{name}", commit)
    cli.write(
        "repro.py",
        "import time, fastlib\nfor step in range(700):\n    fastlib.work()\n    time.sleep(0.001)\n",
    )
    found = [
        answer(cli.json("verify", "repro.py", "--with", "./before", "--fix", f"./{name}"))
        for name in [*commits][1:]
    ]
    assert found == [(False, "remains"), (None, "fails-otherwise"), (True, "gone")]


def test_a_fix_cannot_pass_by_deleting_the_assert(cli):
    script = "import lib\nfound = lib.total()\nassert found == 2\n"
    write(cli.folder / "before", {"check.py": script, "lib.py": "def total(): return 1"})
    for name, total, finding in (("false", 1, "changes-the-script"), ("real", 2, "gone")):
        write(cli.folder / name, {"check.py": "import lib\n", "lib.py": f"def total(): return {total}"})
        done = cli.json(
            "verify", "before", "--command", "python check.py", "--fix", name, "--engine", "local"
        )
        assert answer(done) == (finding == "gone" or None, finding)


def test_a_node_library_that_exits_has_fixed_nothing(cli):
    script = "require('./lib.js').work();\nprocess.exit(0);\n"
    bodies = {"before": "throw new TypeError('the shape is bad')", "less-work": "process.exit(0)", "gone": ""}
    for name, body in bodies.items():
        files = {"repro.js": script, "lib.js": f"exports.work = () => {{ {body} }};"}
        write(
            cli.folder / name,
            files | {"case.toml": 'script = "repro.js"\nsignature.error = "TypeError: the shape is bad"'},
        )
    for name in ("less-work", "gone"):
        assert answer(cli.json("verify", "before", "--fix", name, "--engine", "local"))[1] == name
