import textwrap

import pytest

from reprokit.errors import InputError, NewerFormatError
from reprokit.reports.embedded import LOCK, contains_report, read_report
from reprokit.reports.markdown import render_markdown
from reprokit.units import KIB
from tests.reports.made_runs import AS_OF, SCRIPT, VARIANTS, MadeRun

FILES = {"make.py": "if True:\n\topen('lib/names.txt', 'é')\n".encode(), "lib/names.txt": b"```\n\n"}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    made = MadeRun(
        tmp_path_factory.mktemp("runs"), 'setup = "make.py"\npublish = ["*.txt"]' + VARIANTS, FILES
    )
    made.usual()
    return made


@pytest.fixture(scope="module")
def report(made):
    return render_markdown(made.stored)


@pytest.mark.parametrize(
    "carry",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: f"Hello\n\n**`repro.py`**\n```python\nother()\n```\n{text}\nThanks <img src=x>",
        lambda text: "They wrote:\n\n" + textwrap.indent(text, "> ", lambda line: True),
        lambda text: f"``````markdown\n{text}``````\n",
    ],
    ids=["as written", "CRLF", "inside an issue", "quoted", "in a code block"],
)
def test_a_report_reads_back_to_its_case_lock_and_results(made, report, carry):
    assert contains_report(carry(report))
    found = read_report(carry(report))
    assert found.case == made.case
    assert found.lock == made.stored.lock("env-2.8.4")
    assert found.packages["tensorflow-cpu"] == "2.8.4"
    assert list(found.results) == ["reported", "no-cache", "tcmalloc"]
    first = found.results["reported"]
    assert (first.outcome, first.verdict, first.shows_bug) == ("oom", "growing", True)
    assert first.growth_bytes_per_step == 256 * KIB
    assert found.results["no-cache"].growth_bytes_per_step == 0
    assert found.edited == found.redacted == found.cut == []


def test_what_the_reader_sees_is_what_runs_and_edits_are_flagged(report):
    found = read_report(report.replace("range(6000)", "range(5)").replace("cpu 2.8.4", "cpu 2.8.3"))
    assert found.case.source == SCRIPT.replace("6000", "5")
    assert found.lock.versions["tensorflow-cpu"] == "2.8.3"
    assert found.packages["tensorflow-cpu"] == "2.8.4"
    assert found.edited == ["repro.py", LOCK]


def test_an_added_or_removed_file_is_flagged(report):
    assert read_report(report.replace("**`lib/names.txt`**", "**`os.py`**")).edited == [
        "lib/names.txt",
        "os.py",
    ]


def test_a_block_inside_a_comment_is_not_part_of_the_case(report):
    hidden = "<!--\n\n**`os.py`**\n\n```python\nunseen()\n```\n\n-->\n\n**`repro.py`**"
    assert "os.py" not in read_report(report.replace("**`repro.py`**", hidden)).case.files


def test_a_cut_lock_leaves_its_date_and_other_changes_are_listed(make):
    files = {"repro.py": b"open('/home/ada/image.png')\n", "image.png": b"\x89PNG\x00"}
    made = make('publish = ["*.png"]' + VARIANTS, files)
    made.environment(packages=800)
    found = read_report(render_markdown(made.usual()))
    assert (found.lock, found.as_of) == (None, AS_OF)
    assert (found.edited, found.redacted, found.cut) == ([], ["repro.py"], ["image.png", LOCK])


def test_half_a_script_is_never_run(make):
    report = render_markdown(make(files={"repro.py": b"print('a line')\n" * 5000}).usual())
    with pytest.raises(InputError, match=r"too long to hold all of repro\.py"):
        read_report(report)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("`lib/names.txt`", "`../names.txt`", "outside its case"),
        ("`lib/names.txt`", "`/tmp/names.txt`", "outside its case"),
        ('setup = "make.py"', 'setup = "../make.py"', "outside its case"),
        ("`lib/names.txt`", "`repro.py`", "two files"),
        ("`lib/names.txt`", "`repro.py/x`", "both a file and a folder"),
        ("**`repro.py`**", "", "does not show 'repro.py'"),
        ("**`repro.py`**", "<div><!--\n\n**`repro.py`**", "could hide code"),
        ("<!-- reprokit data", "<!-- other", "lost its last line"),
        ('"case":', '"case"', "damaged"),
        ("<!-- reprokit report", "<!-- a report", "no reprokit report"),
    ],
)
def test_a_damaged_report_is_refused(report, old, new, message):
    with pytest.raises(InputError, match=message):
        read_report(report.replace(old, new))


def test_a_newer_format_is_named(report):
    with pytest.raises(NewerFormatError, match="format 2"):
        read_report(report.replace("format=1", "format=2"))


@pytest.mark.parametrize("name", ["a|b.py", "a`b_c*.py", "<b>&amp;.py"])
def test_a_script_with_markup_in_its_name_reads_back(make, name):
    made = make(f"script = '{name}'" + VARIANTS, {name: b"print(1)\n"})
    made.usual()
    found = read_report(render_markdown(made.stored))
    assert (found.case.config, found.case.files, found.edited) == (
        made.case.config,
        {name: b"print(1)\n"},
        [],
    )
