"""What is taken from a project's folder, and what is run."""

import json
import os

import pytest

from reprokit.cases.commands import parse_command
from reprokit.cases.loading import load_case
from reprokit.cases.overrides import Overrides
from reprokit.cases.project import LoadOptions
from reprokit.cases.requirements import package_name
from reprokit.cases.secrets import secrets_of
from reprokit.errors import InputError
from reprokit.experiments.replay.source import open_case
from reprokit.runs.store import StoredRun
from reprokit.trials.jobs import project_of
from tests.support import project
from tests.support.sources import PYPROJECT, Repository, write

POETRY = """
[tool.poetry]
name = "my-job"
version = "1"
packages = [{ include = "job", from = "lib" }]
[tool.poetry.dependencies]
python = "^3.10"
numpy = "^1.24"
rich = { version = "~13.2", optional = true }
[tool.poetry.extras]
pretty = ["rich"]
[tool.poetry.scripts]
fit = "job.cli:main"
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
"""
UV_LOCK = """
version = 1
requires-python = ">=3.10"
[[package]]
name = "job"
version = "1"
source = { virtual = "." }
dependencies = [{ name = "scipy" }]
[[package]]
name = "scipy"
version = "1.11.4"
source = { registry = "https://index.invalid/simple" }
dependencies = [{ name = "numpy" }]
[[package]]
name = "numpy"
version = "1.26.2"
source = { registry = "https://index.invalid/simple" }
"""
PYLOCK = """
lock-version = "1.0"
[[packages]]
name = "numpy"
version = "1.26.2"
[[packages]]
name = "colorama"
version = "0.4.6"
marker = "sys_platform == 'win32'"
"""
APPLICATION = '[project]\nname = "job"\nversion = "1"\ndependencies = ["scipy>=1.5"]\n'
WORKSPACE = f'{APPLICATION}[tool.uv]\nworkspace.members = ["libs/*"]\nsources.scipy.workspace = true\n'
SETUP = "import setuptools\nsetuptools.setup(name='old', extras_require={'plots': ['rich'], 'gpu': []})"


def load(folder, files, command="python -c pass", **options):
    return load_case(write(folder, files), LoadOptions(command, **options))


def packages(case):
    spec = case.config.environment
    return [
        f"built {package_name(text, 'python')}" if text in spec.sources else text
        for text in spec.requirements
    ]


def test_a_checkout_gives_what_git_does_not_ignore_and_says_whether_it_changed(tmp_path):
    repository = Repository(tmp_path)
    commit = repository.commit("Start", project.FILES | {".gitignore": "out/\n"})
    case = load(tmp_path, {"out/model.bin": "", "env/pyvenv.cfg": "", "env/lib/a.py": ""}, "python train.py")
    assert set(case.files) == {*project.FILES, ".gitignore"}
    assert packages(case) == ["numpy==1.26.4", "built mytrain"]
    assert (case.config.project.commit, case.config.project.changed) == (commit, False)
    stored = StoredRun.create(case, "run", [], tmp_path / ".reprokit/runs")
    assert stored.case() == case and repository.git("status", "--porcelain") == "?? env/"
    edited = load(tmp_path, {"train.py": ""}, "python train.py").config.project
    assert edited.changed and edited.digest != case.config.project.digest


def test_a_repository_s_own_filter_is_not_run(tmp_path):
    repository = Repository(tmp_path / "job")
    repository.commit("Start", {"a.py": "1", ".gitattributes": "*.py filter=own\n"})
    repository.git("config", "filter.own.clean", f"touch {tmp_path}/ran; cat")
    repository.git("config", "filter.own.required", "true")
    assert load(repository.folder, {"a.py": "2"}).config.project.changed and not (tmp_path / "ran").exists()


def test_with_no_repository_the_ignore_file_still_counts_and_any_name_is_taken(tmp_path):
    odd = ["-x.py", "a b/é.py", "new\nline", 'q"uote\\', os.fsdecode(b"\xff.txt")]
    case = load(tmp_path, dict.fromkeys([*odd, "big.log"], "") | {".gitignore": "*.log\r\n"})
    assert set(case.files) == {*odd, ".gitignore"} and case.config.project.commit is None


def test_a_link_brings_only_what_the_project_has(tmp_path, said):
    folder = write(tmp_path, {"private": "no", "job/real/a.py": "yes"}) / "job"
    (folder / "out").symlink_to(tmp_path / "private")
    (folder / "alias").symlink_to("real")
    assert load(folder, {}).files == {"real/a.py": b"yes", "alias/a.py": b"yes"} and "out" in said[0]


@pytest.mark.parametrize(
    ("files", "options", "expected", "constraints"),
    [
        ({"pyproject.toml": APPLICATION, "requirements.txt": "scipy==1.9.3"}, {}, ["scipy==1.9.3"], []),
        (
            {"pyproject.toml": APPLICATION, "uv.lock": UV_LOCK},
            {},
            ["scipy==1.11.4"],
            ["scipy==1.11.4", "numpy==1.26.2"],
        ),
        ({"pylock.toml": PYLOCK}, {}, ["numpy==1.26.2"], []),
        (
            {"pyproject.toml": POETRY},
            {"extras": ["pretty"]},
            ["numpy<2,>=1.24", "rich<13.3,>=13.2", "built my-job"],
            [],
        ),
        ({"setup.py": "import setuptools\nsetuptools.setup(name='old')"}, {}, ["built old"], []),
        ({"setup.py": SETUP}, {"extras": ["plots,gpu"]}, ["built old", "old[plots,gpu]"], []),
        ({"setup.py": SETUP, "requirements.txt": "-e .[gpu]"}, {}, ["built old", "old[gpu]"], []),
        (
            {"pyproject.toml": WORKSPACE, "libs/a/pyproject.toml": PYPROJECT.format(name="scipy")},
            {},
            ["built scipy"],
            [],
        ),
        ({"pyproject.toml": APPLICATION, "src/job/__init__.py": ""}, {}, ["scipy>=1.5", "built job"], []),
        ({"pyproject.toml": APPLICATION, "requirements.txt": "-e ."}, {}, ["scipy>=1.5", "built job"], []),
        ({"pyproject.toml": PYPROJECT.format(name="job")}, {"install": False}, [], []),
        ({"requirements.txt": "six @ file:///croot/six_16/work"}, {}, ["six"], []),
        ({"requirements.txt": "six"}, {"has_packages": True}, [], []),
        (
            {
                "requirements.txt": "\ufeff-r more/base.txt\r\nsix==1.16.0 \\\r\n  --hash=sha256:00  # why\r\n",
                "more/base.txt": "-c pins.txt\n-r ../requirements.txt\nidna\n./vendor/lib\n",
                "more/pins.txt": "idna==3.4\n",
                "vendor/lib/pyproject.toml": PYPROJECT.format(name="lib"),
            },
            {},
            ["idna==3.4", "six==1.16.0", "built lib"],
            ["idna==3.4"],
        ),
    ],
)
def test_dependencies(tmp_path, files, options, expected, constraints):
    case = load(tmp_path, files, **options)
    assert (packages(case), case.config.environment.constraints) == (expected, constraints)


def test_an_export_agrees_with_a_lock_that_has_a_version_for_each_python(tmp_path, said):
    pins = {"3.4": 'python_version < "3.10"', "3.7": 'python_version >= "3.10"'}
    lock = "".join(
        f"[[package]]\nname = 'idna'\nversion = '{version}'\nresolution-markers = ['{marker}']\n"
        for version, marker in pins.items()
    )
    export = [f"idna=={version}; {marker}" for version, marker in pins.items()]
    assert packages(load(tmp_path, {"uv.lock": lock, "requirements.txt": "\n".join(export)})) == export
    assert not any("differ" in line for line in said)


def test_a_mistyped_extra_of_setup_py_is_told(tmp_path):
    with pytest.raises(InputError) as caught:
        load(tmp_path, {"setup.py": SETUP}, extras=["plot"])
    assert "plots" in caught.value.advice


def test_a_workspace_s_member_is_told_of_the_lock_above_it(tmp_path, said):
    write(tmp_path, {"pyproject.toml": WORKSPACE, "uv.lock": UV_LOCK})
    load(tmp_path / "libs/a", {"pyproject.toml": PYPROJECT.format(name="a")})
    assert f"--requirements {tmp_path}/uv.lock" in said[-1]


@pytest.mark.parametrize("table", ["dependencies]\nsix = '1'", "optional-dependencies]\nall = 'six'"])
def test_requirements_that_are_no_list_are_refused(tmp_path, table):
    with pytest.raises(InputError, match="is not a list"):
        load(tmp_path, {"pyproject.toml": f"[project.{table}"}, extras=["all"])


def test_a_requirements_file_of_the_user_s_replaces_the_project_s_aloud(tmp_path, said):
    (tmp_path / "frozen.txt").write_bytes("six==1.16.0\r\n".encode("utf-16"))
    given = LoadOptions(requirement_files=[str(tmp_path / "frozen.txt")])
    case = load(tmp_path / "job", {"requirements.txt": "idna"}, requirement_files=given.requirement_files)
    assert packages(case) == ["six==1.16.0"] and "requirements.txt" in said[-1]
    script = write(tmp_path, {"leak.py": ""}) / "leak.py"
    assert packages(open_case(str(script), Overrides(project=given))) == ["six==1.16.0"]


def test_a_file_chooses_no_host_and_reads_nothing_outside(tmp_path, said):
    case = load(tmp_path / "job", {"requirements.txt": "--extra-index-url https://index.invalid\nsix\n"})
    assert packages(case) == ["six"] and "--index" in said[0]
    write(tmp_path, {"private.txt": "six"})
    with pytest.raises(InputError, match="not a file of the project"):
        load(tmp_path / "job", {"requirements.txt": "-r ../private.txt"})


def test_another_release_of_a_framework_frees_the_lock(tmp_path):
    files = {"requirements.txt": "-c pins.txt\ntensorflow\n", "pins.txt": "tensorflow==2.8.4\nkeras==2.8.0\n"}
    case = load(tmp_path, files)
    assert Overrides().apply(case).config.environment.tf == "2.8.4"
    assert len(Overrides().apply(case).config.environment.constraints) == 2
    assert Overrides(tf="2.12").apply(case).config.environment.constraints == []


@pytest.mark.parametrize(
    ("command", "script", "flags", "words"),
    [
        ("python3 -u -m job.cli --epochs 3", "lib/job/cli.py", ["-u"], ["-m", "job.cli", "--epochs", "3"]),
        ("A=1 poetry run python 'lib/job/cli.py'", "lib/job/cli.py", [], ["lib/job/cli.py"]),
        ("uv run --frozen python -m job.cli", "lib/job/cli.py", [], ["-m", "job.cli"]),
        (".venv/bin/python -mjob.cli", "lib/job/cli.py", [], ["-m", "job.cli"]),
        ("pytest -k 'a or b'", "", None, ["pytest", "-k", "a or b"]),
        ("python -c 'import a; a.b()' --text='a|b'", "", [], ["-c", "import a; a.b()", "--text=a|b"]),
    ],
)
def test_commands(tmp_path, command, script, flags, words):
    case = load(tmp_path, {"pyproject.toml": POETRY, "lib/job/cli.py": ""}, command, install=False)
    task = project_of(case)
    assert (case.config.script, task["python"], task["words"], task["paths"]) == (
        script,
        flags,
        words,
        ["lib", "."],
    )


@pytest.mark.parametrize(
    "command", ["python a.py > log", "cd a && python a.py", "python 'a", "python", "-m a", " "]
)
def test_a_command_that_cannot_run_is_refused(command):
    with pytest.raises(InputError):
        parse_command(command)


def test_a_mistyped_script_and_a_missing_command_are_told(tmp_path):
    with pytest.raises(InputError) as caught:
        load(tmp_path, project.FILES, "python trian.py")
    assert "train.py" in caught.value.advice
    assert load_case(tmp_path).config.script == "train.py"
    with pytest.raises(InputError, match="nothing says what to run"):
        load(tmp_path, {"evaluate.py": ""}, None)


def test_ignored_data_that_the_command_names_is_warned_of_until_it_is_given(tmp_path, said):
    files = {".gitignore": "data\n", "data/a.csv": "", "a.py": ""}
    load(tmp_path, files, "python a.py --input=data/a.csv")
    assert "--data" in said.pop()
    case = load(tmp_path, {}, "python a.py --input=data/a.csv", data=[str(tmp_path / "data")])
    assert (case.data, said) == ({"data": tmp_path / "data"}, [])


@pytest.mark.parametrize("data", [["missing"], ["d:../up"], ["d:/top"], ["d:a.py"], ["d:x", "d:x/y"]])
def test_bad_data_is_refused(tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="--data"):
        load(tmp_path, {"a.py": "", "d/1": ""}, "python a.py", data=data)


def test_a_script_that_imports_the_project_is_its_command(tmp_path):
    write(tmp_path, project.FILES | {"tools/try.py": "import mytrain", "tools/alone.py": "import json"})
    case = load_case(tmp_path / "tools/try.py")
    assert (case.config.command, packages(case)) == (
        "python tools/try.py",
        ["numpy==1.26.4", "built mytrain"],
    )
    alone = load_case(tmp_path / "tools/alone.py")
    assert (alone.config.project, set(alone.files), packages(alone)) == (None, {"alone.py"}, [])


def test_a_requirements_file_beside_a_script_is_used_or_named(tmp_path, said):
    block = '# /// script\n# dependencies = ["idna"]\n# ///\n'
    write(
        tmp_path,
        {"requirements.txt": "six", "a.py": "", "b.py": block, "c.py": "open('c.json')", "c.json": ""},
    )
    assert packages(load_case(tmp_path / "a.py")) == ["six"] and "requirements.txt" in said.pop()
    assert packages(load_case(tmp_path / "b.py")) == ["idna"] and "requirements.txt" in said.pop()
    assert "c.json" in load_case(tmp_path / "c.py").files


def test_an_example_has_its_own_requirements_and_the_project_above_it(tmp_path):
    write(tmp_path, project.FILES | {"examples/requirements.txt": "six", "examples/a.py": "import mytrain"})
    assert packages(load_case(tmp_path / "examples/a.py")) == ["numpy==1.26.4", "six", "built mytrain"]


def test_a_large_file_of_any_name_is_given_read_only(tmp_path):
    name = os.fsdecode(b"weights\xfe.bin")
    with (tmp_path / name).open("wb") as file:
        file.truncate(87 << 20)
    case = load(tmp_path, {})
    assert (case.files, case.data) == ({}, {name: tmp_path / name})
    assert StoredRun.create(case, "run", [], tmp_path / "runs").case().config == case.config


def test_a_notebook_becomes_a_script_and_owns_up_to_what_did_not_run(tmp_path):
    cells = ["!pip install -q six==1.16.0\n!wget file", "x = (7\n% 4)\n%time y = x\nfor _ in [1]:\n    !ls"]
    document = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    (tmp_path / "a.ipynb").write_text("\ufeff" + json.dumps(document))
    case, names = open_case(str(tmp_path / "a.ipynb"), Overrides()), {}
    exec(case.source, names)
    assert (names["y"], packages(case)) == (3, ["six==1.16.0"]) and "!wget" in case.config.reporter.doubts[0]


def test_secrets_are_found_and_ordinary_words_are_not(tmp_path):
    files = {
        ".env": "export DB_PASSWORD=letmein\nMODE=development\nSIGNING=c2lnbmluZzEyMzQ1Njc4OQ==\n",
        "config.yaml": "wandb_key: 3f9a77c1d2\nsort_key: val_loss\npad_token: <pad>\n",
        "a.py": "token = words1[0]\nAPI_KEY = 'k-9981-abc'\n",
    }
    case = load(tmp_path, files, "HF_TOKEN=abc123def python a.py --api-key s3cr3t99 --name resnet50")
    found = {"letmein", "c2lnbmluZzEyMzQ1Njc4OQ==", "3f9a77c1d2", "k-9981-abc", "abc123def", "s3cr3t99"}
    assert secrets_of(case) == found


@pytest.mark.parametrize(
    ("name", "content", "found"),
    [
        (".env", '\ufeffDB_PASS="correct horse"\r\n', {"correct horse"}),
        (".env", "SECRET_KEY_BASE=abcdefghijklmnopqrstuvwx", {"abcdefghijklmnopqrstuvwx"}),
        (".env", "PASSWORD=pa,ss12word", {"pa,ss12word"}),
        ("a.yaml", "password: swordfish\naccessKey: qq91kk20", {"swordfish", "qq91kk20"}),
        ("a.yaml", "url: postgres://me:p4ss/w0rd@db/x\npassword: ${PASSWORD}", {"p4ss/w0rd"}),
        ("a.py", 'a = os.getenv("WANDB_API_KEY", "0f1e2d3c")', {"0f1e2d3c"}),
        ("a.py", 'TOKEN: str = "t0k3n99x"\nlogin(key="9a8b7c6d5e4f3a2b")', {"t0k3n99x", "9a8b7c6d5e4f3a2b"}),
        ("a.py", 'print("token:", tokens[0], "of")\nget(key="layer1.weight", password=password)', set()),
    ],
)
def test_the_usual_ways_to_write_a_secret(tmp_path, name, content, found):
    assert secrets_of(load(tmp_path, {name: content})) == found


def test_secrets_in_data_are_said_to_be_unknown(tmp_path, said):
    load(tmp_path, {".gitignore": ".env", ".env": "TOKEN=abc12345"}, data=[str(tmp_path / ".env")])
    assert "does not read .env" in said[0]
