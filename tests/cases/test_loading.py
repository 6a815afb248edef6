import codecs
import datetime

import pytest

from reprokit import paths
from reprokit.cases.config import dump_config, parse_config
from reprokit.cases.loading import bundled_cases, load_case, write_case
from reprokit.cases.overrides import Overrides
from reprokit.cases.scaffold import case_schema
from reprokit.errors import InputError
from reprokit.units import GIB, parse_duration, parse_size


@pytest.fixture
def folder(tmp_path):
    case = tmp_path / "mon café 1"
    case.mkdir()
    (case / "repro.py").write_text("print('é')\n")
    (tmp_path / "secret.py").write_text("secret")
    return case


def load(folder, settings):
    (folder / "case.toml").write_text(settings)
    return load_case(folder)


@pytest.mark.parametrize(("text", "gib"), [("2g", 2), ("2GB", 2), ("2GiB", 2), ("1.5G", 1.5), ("512 m", 0.5)])
def test_sizes(text, gib):
    assert parse_size(text) == gib * GIB


def test_times():
    assert [*map(parse_duration, ["90", "1.5m", "1h30m", "2d"])] == [90, 90, 5400, 172800]


def test_a_version_written_as_a_number_keeps_its_digits(folder):
    spec = load(folder, "[environment]\ntf = 2.10\npython = 3.10").config.environment
    assert (spec.tf, spec.python) == ("2.10", "3.10")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(folder, encoding):
    clean = load(folder, 'title = "é"\n[limits]\nmemory = "1g"\n')
    for path in folder.iterdir():
        path.write_bytes(codecs.encode(path.read_text().replace("\n", "\r\n"), encoding))
    assert load_case(folder) == clean


@pytest.mark.parametrize(
    ("settings", "cause", "fix"),
    [
        ("[limits]\nmemmory = '1g'", "unknown key 'limits.memmory'", "Did you mean 'memory'?"),
        ("[enviroment]", "unknown key 'enviroment'", "'environment'"),
        ("[[variants]]\nname = 'a'\nexpect.outcom = 'oom'", r"variants\[1\].expect.outcom", "'outcome'"),
        ("[limits]\nmemory = 'lots'", "limits.memory: 'lots' is not a size", "512m"),
        ("[limits]\nmemory = 512", "too small", "no unit is bytes"),
        ("[environment]\ntf = 2.8.4", "line 2", "quotes"),
        ("[signature]\noutcome = 'leak'", "'oom'", "docs/cases.md"),
        ("[signature]\nmin_ratio = 2", "go together", "control"),
        ("[signature]\nmin_ratio = 2\ncontrol = 'reportd'", "not a variant", "'reported'"),
        ("variants = [{name = 'a'}, {name = 'a'}]", "Two variants", "Rename"),
        ("script = 'repo.py'", "not a file", "'repro.py'"),
        ("files = ['**.py']", "Nothing in", "**/*.py"),
        ("format = 2\nnew_key = 1", "format 2", "Upgrade"),
    ],
)
def test_a_broken_case_toml_names_the_cause_and_the_fix(folder, settings, cause, fix):
    with pytest.raises(InputError, match=cause) as failure:
        load(folder, settings)
    assert fix in failure.value.advice


@pytest.mark.parametrize(
    "settings",
    [
        "script = '../secret.py'",
        "setup = '{outside}'",
        "files = ['../*.py']",
        "files = ['{outside}']",
        "environment.with = ['../x-1-py3-none-any.whl']",
    ],
)
def test_paths_cannot_leave_the_folder(folder, settings):
    with pytest.raises(InputError, match="outside the case's folder"):
        load(folder, settings.format(outside=folder.parent / "secret.py"))


def test_files_can_name_a_folder(folder):
    (folder / "data").mkdir()
    for name in ("data/a.csv", "other.txt"):
        (folder / name).write_text("")
    assert set(load(folder, "files = ['data']").files) == {"repro.py", "data/a.csv"}


def test_a_link_cannot_leave_the_folder(folder):
    (folder / "helper.py").symlink_to("../secret.py")
    with pytest.raises(InputError, match="outside the case's folder"):
        load_case(folder)


def test_a_plain_script_brings_no_neighbour_and_no_tensorflow(folder):
    (folder / "notes.txt").write_text("private")
    case = load_case(folder / "repro.py")
    assert (list(case.files), case.config.environment.tf) == (["repro.py"], None)


def test_a_flag_beats_case_toml_which_beats_the_script(folder):
    block = """\
# /// script
# requires-python = ">=3.9"
# dependencies = ["a==1", "b==1", "c==1", "tensorflow==2.9"]
# [tool.uv]
# exclude-newer = "2022-06-01T00:00:00Z"
# ///
"""
    (folder / "repro.py").write_text(block)
    case = load(
        folder, "environment.with = ['B==2', 'c==2']\nvariants = [{name = 'v', env.X = 1, args = ['a']}]"
    )
    case = Overrides(requirements=["c==3"], env=["X=2"], memory="1g", args=["b"]).apply(case)
    spec, (variant,) = case.config.environment, case.config.variants
    assert spec.requirements == ["a==1", "B==2", "c==3"]
    assert (spec.tf, spec.python, spec.as_of) == ("2.9.0", ">=3.9", datetime.date(2022, 6, 1))
    assert (spec.env | variant.env, variant.args, case.config.limits.memory) == ({"X": "2"}, ["a", "b"], GIB)


def test_an_imported_tensorflow_is_installed(folder):
    (folder / "a.py").write_text("from tensorflow import keras")
    (folder / "b.js").write_text("const tf = require('@tensorflow/tfjs');")
    assert load_case(folder / "a.py").config.environment.tf == "latest"
    pinned = Overrides(tf="3.11.0").apply(load_case(folder / "b.js"))
    assert pinned.config.environment.requirements == ["@tensorflow/tfjs@3.11.0"]


@pytest.mark.parametrize("name", bundled_cases())
def test_a_case_is_written_and_read_back_the_same(name, tmp_path):
    case = load_case(name)
    assert parse_config(dump_config(case.config)).to_table() == case.config.to_table()
    write_case(case, tmp_path / name)
    assert load_case(tmp_path / name).files == case.files
    with pytest.raises(InputError, match="already exists"):
        write_case(case, tmp_path / name)


def test_the_published_schema_is_current():
    assert (paths.PACKAGE.parent / "docs/case.schema.json").read_text() == case_schema(), "run `make schema`"


def test_a_lone_script_brings_the_modules_that_it_imports(folder):
    (folder / "repro.py").write_text("import json, numpy, data, feed\nfrom lib.audit import Audit\n")
    for name in ("feed.py", "lib/audit.py", "data/rows.csv", "unused.py"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    assert set(load_case(folder / "repro.py").files) == {"repro.py", "feed.py", "lib/audit.py"}


@pytest.mark.parametrize(
    ("line", "said"),
    [("!pip install numpy", "a notebook, and `!pip`"), (">>> x = 1", "an interactive prompt, and `>>>`")],
)
def test_a_script_copied_from_a_notebook_or_a_prompt_is_told_so(folder, line, said):
    (folder / "repro.py").write_text(f"import os\n{line}\n")
    with pytest.raises(InputError, match=f"Line 2 of repro.py is from {said}"):
        load_case(folder)
    (folder / "repro.py").write_text(f'"""\n{line}\n"""\n')
    assert line in load_case(folder).source


@pytest.mark.parametrize(
    ("settings", "said"),
    [('title =\u00a0"a"', "non-breaking space"), ('\n\u200btitle = "a"', "zero width space")],
)
def test_a_character_that_cannot_be_seen_is_named(folder, settings, said):
    with pytest.raises(InputError) as raised:
        load(folder, settings)
    assert said in raised.value.advice
    assert load(folder, 'title = "a\u00a0b"').config.title == "a\u00a0b"
