"""A pytest id, a file or a folder of tests as the case."""

import ast

import pytest

from reprokit.bugs.growth import is_within_one_run
from reprokit.cases.loading import load_case
from reprokit.cases.overrides import Overrides
from reprokit.cases.tests import names_tests
from reprokit.errors import InputError
from reprokit.experiments.verify.checkouts import changed_files
from reprokit.experiments.verify.fixes import open_with_fix
from reprokit.probe.agent.loop_facts import used_names
from reprokit.runs.model import Trial
from tests.support.sources import write
from tests.verify.test_checkouts import PROJECT

TEST = "def test_it():\n    pass\n"


@pytest.mark.parametrize(
    ("name", "source", "is_tests"),
    [
        ("test_a.py", TEST, True),
        ("a_test.py", "class Any(Base):\n    def test_it(self): pass\n", True),
        ("test_a.py", "class TestSqlite(Suite):\n    kind = 1\n", True),
        ("tests.py", TEST, True),
        ("leak.py", TEST, False),
        ("test_a.py", "for step in range(9): pass\n", False),
        ("test_a.py", f"{TEST}if __name__ == '__main__':\n    test_it()\n", False),
        ("test_a.py", f"{TEST}if __name__ == '__main__':\n    tf.test.main()\n", False),
    ],
)
def test_a_script_stays_a_script_whatever_its_name(tmp_path, name, source, is_tests):
    assert names_tests(str(write(tmp_path, {name: source}) / name)) is is_tests


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"requirements.txt": "pytest==7.4.4"}, ["pytest==7.4.4"]),
        ({"pyproject.toml": "[dependency-groups]\ntest = ['mock']\ndev = ['ruff']"}, ["mock", "pytest"]),
        ({"pyproject.toml": "[tool.uv]\ndev-dependencies = ['mock']"}, ["mock", "pytest"]),
        (
            {
                "pyproject.toml": "project.optional-dependencies.dev = ['six']\ndependency-groups.dev = ['mock']"
            },
            ["mock", "six", "pytest"],
        ),
        ({"requirements.txt": "six", "tests/requirements.txt": "mock"}, ["six", "mock", "pytest"]),
        ({"requirements.txt": "six", "tests/unit/requirements.txt": "mock"}, ["six", "mock", "pytest"]),
        ({"pytest.ini": "", "requirements-dev.txt": "mock"}, ["mock", "pytest"]),
    ],
)
def test_a_test_gets_pytest_and_what_the_project_lists_for_it(tmp_path, files, wanted):
    write(tmp_path, {"tests/unit/test_a.py": TEST, **files})
    config = load_case(f"{tmp_path}/tests/unit/test_a.py::test_it[a b|'c']").config
    assert (config.test, config.environment.requirements) == (
        "tests/unit/test_a.py::test_it[a b|'c']",
        wanted,
    )


def test_a_test_in_the_home_folder_brings_only_what_it_imports(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, {"test_a.py": f"import lib\n{TEST}", "lib.py": "", "taxes.txt": ""})
    assert set(load_case(f"{tmp_path}/test_a.py::test_it").files) == {"test_a.py", "lib.py"}
    with pytest.raises(InputError, match="does not exist"):
        load_case(f"{tmp_path}/test_b.py::test_it")
    with pytest.raises(InputError) as caught:
        load_case(f"{tmp_path}/test_a.py:test_it")
    assert "two colons" in caught.value.advice


def test_both_sides_of_a_fix_run_the_same_folder_of_tests(tmp_path):
    files = {"requirements.txt": "", "lib.py": "", "tests/test_a.py": TEST, "tests/unit/test_b.py": TEST}
    write(tmp_path / "before", files)
    after = {"requirements.txt": "", "lib.py": "pass", "tests/test_a.py": TEST * 2, "tests/test_c.py": TEST}
    fixes = [str(write(tmp_path / "after", after))]
    case, fix = open_with_fix(f"{tmp_path}/before/tests", fixes, Overrides())
    assert changed_files(case, fix.checkout) == ["lib.py"]


@pytest.mark.parametrize(
    ("name", "check", "is_used"),
    [
        ("test_it", "assert len(store) == 9", True),
        ("test_it", "self.assertEqual(len(store), 9)", True),
        ("test_it", "print(len(store))", False),
        ("main", "assert len(store) == 9", False),
    ],
)
def test_a_test_that_checks_a_size_fills_on_purpose(name, check, is_used):
    tree = ast.parse(f"def {name}():\n    for n in range(9): store.add(n)\n    {check}")
    assert ("store" in used_names(tree)) is is_used


@pytest.mark.engine
@pytest.mark.on_docker
def test_a_leak_within_one_run_of_a_test(cli):
    longer = PROJECT["tests/test_fit.py"].replace("600", "2500")  # a rate needs a few seconds of samples
    write(cli.folder / "project", PROJECT | {"tests/test_fit.py": longer})
    done = cli.json("run", "project/tests/test_fit.py::test_long_fit", "--timeout", "30")
    (trial,) = done["trials"]
    assert (done["reproduced"], trial["verdict"], trial["step_line"]) == (
        True,
        "growing",
        "mytrain/__init__.py:7",
    )
    assert trial["growth_bytes_per_step"] == pytest.approx(60_000, rel=0.1)
    assert is_within_one_run(Trial(**trial))


SUITE = """
    import logging, sys, time, unittest, warnings
    import pytest

    @pytest.fixture(scope="session")
    def for_session():
        return []

    @pytest.fixture(scope="module")
    def for_module(for_session):
        yield

    @pytest.fixture(scope="class")
    def for_class(for_module):
        yield

    @pytest.fixture
    def block(for_class, for_session):
        yield b"x" * int(50_000)

    class TestAll:
        @pytest.mark.parametrize("keeps", [False, True])
        def test_it(self, keeps, block, for_session, capsys, caplog, tmp_path, record_property):
            vars(self).setdefault("blocks", []).append(block)
            print(block)
            logging.error("%s", block)
            warnings.warn(f"{time.time()} {block}", DeprecationWarning)
            record_property("block", block)
            for_session.extend([block] * keeps)

    class Unit(unittest.TestCase):
        def setUp(self):
            self.rows = []

        def test_builds(self):
            for step in range(2000):
                self.rows.append(b"x" * step)
            self.assertTrue(self.rows)

    def test_passes_once(for_session):
        for_session.append(1)
        assert len(for_session) == 1

    @pytest.mark.skip(reason="needs a GPU")
    def test_skipped():
        pass

    def test_talks():
        for step in range(400):
            text = f"{step:9000}"
            print(text)
            logging.error("%s", text)
            warnings.warn(text, DeprecationWarning)
            time.sleep(0.001)
"""


@pytest.mark.engine
def test_a_folder_says_which_tests_leak_and_blames_none_for_pytest(cli):
    write(cli.folder / "project", {"tests/test_a.py": SUITE, "tests/test_broken.py": "import absent"})
    done = cli.json("run", "project/tests")
    assert {each["test"].removeprefix("tests/test_a.py::"): each["leaks"] for each in done["tests"]} == {
        "TestAll::test_it[False]": False,
        "TestAll::test_it[True]": True,
        "Unit::test_builds": False,
        "test_passes_once": None,
        "test_skipped": None,
        "test_talks": False,
        "tests/test_broken.py": None,
    }
    assert done["reproduced"] is True
    assert done["trials"][1]["growth_bytes_per_step"] == pytest.approx(50_000, rel=0.1)
    assert "on run 2 of the test" in done["trials"][3]["reason"]
    assert "needs a GPU" in done["trials"][4]["reason"]
    assert done["trials"][6]["error"]["type"] == "ModuleNotFoundError"
    assert "1 of 7 tests leaks" in cli("report").stdout
    assert "test_skipped" in cli("run", "project/tests/test_a.py::test_skiped", code=2).stderr
