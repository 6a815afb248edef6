"""Stand-ins in real environments, and what an answer may claim once one was used."""

import datetime
import re
import tomllib
from pathlib import Path

import pytest

from reprokit.bugs.signature import judge
from reprokit.cases.model import CaseConfig, Conditions, Reporter
from reprokit.environments.lock import parse_lock
from reprokit.runs.evidence import Raised, StandIn
from reprokit.runs.findings.output import Printed
from reprokit.runs.model import Run, Trial

ISSUES = Path(__file__).parent / "issues"
PILLOW = "Pillow 10.1.0, Python 3.11."


def judged(signature, *trials):
    run = Run(id="run", case="case", created=datetime.datetime.now(), trials=list(trials))
    judge(run, CaseConfig(signature=signature, reporter=Reporter(imported=True)))
    return run


def trial(kind, number=1, outcome="completed", **fields):
    used = [StandIn(kind=kind, words=f"some {kind}")] if kind else []
    return Trial(
        number=number,
        variant="reported",
        engine="local",
        limit_bytes=1,
        outcome=outcome,
        stand_ins=used,
        **fields,
    )


@pytest.mark.parametrize(
    ("kind", "error", "reproduced"),
    [
        ("data", "ValueError: expected shape=(None, 784), found shape=(32, 28, 28)", True),
        ("data", "ValueError: Input contains NaN", None),
        ("weights", "AssertionError: the top class is wrong", None),
        ("images", "ValueError: image has wrong mode", None),
        ("images", "AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'", True),
        ("tables", "KeyError: 'price is missing'", None),
        ("cpu", "RuntimeError: slow_conv2d_cpu not implemented for Half", None),
        ("cpu", "RuntimeError: view size is not compatible with stride", True),
        ("models", "ValueError: Input contains NaN", True),
        (None, "URLError: Temporary failure in name resolution", None),
        (None, "AssertionError: Torch not compiled with CUDA enabled", None),
    ],
)
def test_the_reported_error_counts_unless_we_could_have_caused_it(kind, error, reproduced):
    name, _, message = error.partition(": ")
    run = judged(
        Conditions(error=error), trial(kind, outcome="failed", error=Raised(type=name, message=message))
    )
    assert run.reproduced is reproduced
    assert bool(run.trials[0].doubt) == (reproduced is None)


def test_an_output_proves_nothing_on_made_up_data():
    wrong = Printed(text="0.1", is_reported=True)
    answers = [
        judged(Conditions(output="0.1"), trial(kind, printed=wrong)).reproduced for kind in ("data", None)
    ]
    assert answers == [None, True]


def test_a_quiet_trial_counts_only_beside_one_that_shows_the_bug():
    assert judged(None, trial(None, verdict="bounded")).reproduced is False
    assert judged(None, trial("data", verdict="bounded")).reproduced is None
    run = judged(
        None, trial("data", verdict="growing"), trial("data", 2, verdict="bounded", purpose="bisect")
    )
    assert [each.shows_bug for each in run.trials] == [True, False]
    assert run.stand_ins == ["some data"]


def triaged(cli, source):
    run = cli.json("triage", source, "--stages", "reproduce", "--max-memory", "2g")
    return run, cli("report").stdout


@pytest.mark.engine
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("memory_missing_image", ["cat.png"]),
        pytest.param("memory_weights_and_data", ["CIFAR-10", "random weights"], marks=pytest.mark.tensorflow),
    ],
)
def test_a_report_gets_its_answer_and_each_stand_in_is_declared(cli, name, words):
    run, reply = triaged(cli, ISSUES / f"{name}.md")
    assert (run["bug"], run["reproduced"]) == ("memory", True)
    assert all(word in used for word, used in zip(words, run["stand_ins"], strict=True))
    assert f"stand-ins: {'; '.join(run['stand_ins'])}." in reply
    stored = (cli.runs / run["id"] / "case/case.toml").read_text()
    for text in (stored, re.search(r"(?s)```toml\n(.*?)```", reply)[1]):
        assert tomllib.loads(text)["stand_ins"]["used"] == run["stand_ins"]


@pytest.mark.engine
def test_a_quiet_stand_in_clears_no_report_and_a_replay_has_it_too(cli):
    code = (
        "import os\nfrom PIL import Image\nfor name in os.listdir('in'):\n    Image.open('in/' + name).load()"
    )
    cli.write("issue.md", f"# Error\n{PILLOW}\n```python\n{code}\n```\n```\nOSError: decoder error -2\n```")
    run, reply = triaged(cli, "issue.md")
    assert (run["bug"], run["reproduced"], run["triage"]["labels"]) == ("error", None, [])
    assert run["why_unknown"]["code"] == "stand-in" and "stand-in" in reply.partition("```")[0]
    assert "?" not in reply.partition("```")[0]

    again = cli.json("run", cli.write("reply.md", reply))
    assert (again["trials"][0]["outcome"], again["stand_ins"]) == ("completed", run["stand_ins"])

    cli.write("own.py", code)
    own = cli.json("run", "own.py", "--python", "3.11", "--with", "pillow==10.1.0")
    assert (own["trials"][0]["error"]["type"], own["stand_ins"]) == ("FileNotFoundError", [])


@pytest.mark.engine
def test_a_failed_download_is_our_obstacle(cli):
    code = "import urllib.request\nurllib.request.urlopen('http://example.invalid/words.txt')"
    cli.write("issue.md", f"# Memory leak\nPython 3.11. Memory keeps growing.\n```python\n{code}\n```")
    run, reply = triaged(cli, "issue.md")
    assert (run["reproduced"], run["triage"]["labels"]) == (None, ["memory"])
    assert (run["why_unknown"]["code"], run["triage"]["obstacle_is_ours"]) == ("needs-download", True)
    assert "network" in reply and "?" not in reply.partition("```")[0]


def printed_by(cli, settings, code, *flags):
    cli.write("case/case.toml", settings)
    cli.write("case/repro.py", code)
    run = cli.json("run", "case", *flags)
    assert run["trials"][0]["outcome"] == "completed", run["trials"][0]["reason"]
    return run, cli.printed().splitlines()


@pytest.mark.engine
@pytest.mark.tensorflow
def test_keras_reads_data_of_the_real_shapes_and_types(cli):
    code = """
        import tensorflow as tf
        for name in ("mnist", "fashion_mnist", "cifar100", "reuters", "boston_housing"):
            (x, y), (held, _) = getattr(tf.keras.datasets, name).load_data()
            print(x.shape, x.dtype, y.shape, len(held))
        print(tf.io.decode_jpeg(tf.io.read_file("/photos/a.jpg")).shape)
    """
    _, lines = printed_by(
        cli, '[stand_ins]\nallow = ["data", "images"]', code, "--tf", "2.13.0", "--python", "3.10"
    )
    assert lines == [
        *["(60000, 28, 28) uint8 (60000,) 10000"] * 2,
        "(50000, 32, 32, 3) uint8 (50000, 1) 10000",
        "(8982,) object (8982,) 2246",
        "(404, 13) float64 (404,) 102",
        "(480, 640, 3)",
    ]


@pytest.mark.engine
def test_scikit_learn_and_pandas_read_made_up_tables_and_leave_real_ones(cli):
    settings = """
        [stand_ins]
        allow = ["data"]
        tables = { "/data/sales.csv" = { day = "date", price = "number" }, "own.csv".a = "text", "more.csv".b = "text" }
    """
    code = """
        import pandas
        from sklearn.datasets import fetch_california_housing
        print(fetch_california_housing().data.shape)
        print(*pandas.read_csv("/data/sales.csv", sep=";", parse_dates=["day"]).dtypes)
        print(*pandas.read_csv("own.csv"), *pandas.read_csv("more.csv", index_col=0))
    """
    cli.write("case/own.csv", "mine\n1\n")
    packages = ("--with", "scikit-learn==1.3.2", "--with", "pandas==2.1.4")
    run, lines = printed_by(cli, settings, code, "--python", "3.11", *packages)
    assert lines == ["(20640, 8)", "datetime64[ns] float64", "mine b"]
    assert len(run["stand_ins"]) == 3


@pytest.mark.engine
def test_a_timed_script_has_its_stand_ins(cli):
    settings = """
        stand_ins.allow = ["images"]
        signature.slower_than = "again"
        variants = [{ name = "reported" }, { name = "again" }]
    """
    run, lines = printed_by(cli, settings, "print(open('a.png', 'rb').read(4)[1:])", "--python", "3.6")
    assert (lines, len(run["stand_ins"]), run["reproduced"]) == (["b'PNG'"], 1, None)


@pytest.mark.engine
@pytest.mark.on_docker
def test_a_model_is_fetched_with_consent_and_served_offline_at_its_locked_revision(cli):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    code = f"import huggingface_hub\nprint(huggingface_hub.hf_hub_download('{name}', 'model.safetensors'))"
    flags = ("--python", "3.11", "--with", "huggingface-hub==0.25.2", "--fetch-model", name)
    run, (path,) = printed_by(cli, "", code, *flags)
    (lock,) = (cli.runs / run["id"]).glob("locks/*")
    ((locked, revision),) = parse_lock(lock.read_text()).models
    assert (locked, Path(path).parent.name) == (name, revision)
    assert revision[:12] in run["stand_ins"][0]

    cli.write("reply.md", cli("report").stdout)
    assert f"--fetch-model {name}" in cli("run", "reply.md", code=3).stderr
    assert cli.json("run", "reply.md", "--fetch-model", name)["stand_ins"] == run["stand_ins"]
