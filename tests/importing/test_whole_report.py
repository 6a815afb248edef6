"""What a report gives outside its script: calls, commands, releases, and what it is about."""

import json

import pytest

from tests.importing.forms import fenced, imported, source_of

ARRAY = fenced("import numpy as np\n\nrows = np.ones(3)")
ERROR = fenced("ValueError: the rows do not fit", "")
LEAK = fenced("import sys\nimport scipy\n\nkept = []\nwhile True:\n    kept.append(bytes(int(sys.argv[1])))")
LOOP = fenced("import scipy\n\nwhile True:\n    scipy.work()")


def last_line(text):
    return source_of(text).splitlines()[-1].partition("  #")[0]


@pytest.mark.parametrize(
    ("words", "line"),
    [
        ("But then `rows.reshape(2)` gives", "rows.reshape(2)"),
        ("It fails when I call rows.reshape(2, 2):", "rows.reshape(2, 2)"),
        ("`rows[0]` works, but `rows[7]` raises", "rows[7]"),
        ("Afterwards `rows += np.ones(2)` throws this:", "rows += np.ones(2)"),
        ("`np.reshape()` raises", "rows = np.ones(3)"),
        ("`table.reshape(2)` raises", "rows = np.ones(3)"),
        ("`rows.reshape(...)` raises", "rows = np.ones(3)"),
        ("As a workaround `rows.reshape(3)` gives no error. I get", "rows = np.ones(3)"),
        ("It returns `np.ones(2)` and then raises", "rows = np.ones(3)"),
    ],
)
def test_only_a_call_that_is_said_to_go_wrong_ends_the_script(words, line):
    assert last_line(f"# No luck\n\n{ARRAY}\n{words}\n\n{ERROR}") == line


def test_a_call_that_leaks_when_it_is_repeated_gets_a_loop():
    source = source_of(f"# Memory leak\n\n{ARRAY}\nCalling `np.sort(rows)` in a loop leaks memory.")
    assert "for _ in range(1000):" in source
    assert "    np.sort(rows)" in source


def test_a_test_that_nothing_calls_is_called():
    assert (
        last_line(fenced("import numpy as np\n\ndef test_sum():\n    assert np.sum([1]) == 2"))
        == "test_sum()"
    )


@pytest.mark.parametrize(
    "words",
    [
        fenced("$ python grow.py 500 > log.txt", ""),
        "I start it with `python3 -u grow.py 500`.",
        fenced("(venv) me@box:~/work$ python grow.py \\\n  500", "console"),
        f"This works fine:\n{fenced('python grow.py 1', '')}\nThis leaks:\n{fenced('python grow.py 500', '')}",
        "- **Exact command to reproduce**: python grow.py 500",
    ],
)
def test_arguments_come_from_the_command_line(words):
    report = imported(f"# Memory leak\n\n{LEAK}\n{words}")
    assert (report.runnable, report.case.config.variants[0].args) == (True, ["500"])
    assert not [doubt for doubt in report.case.config.reporter.doubts if "several ways" in doubt]


def test_variables_are_taken_but_not_a_cures_nor_the_reporters_paths():
    before, cure = (
        fenced("export MODE=fast\nexport LD_PRELOAD=/opt/x.so", "sh"),
        "Setting `export SAFE=1` fixes it.",
    )
    config = imported(f"# Memory leak\n\n{before}\n{LOOP}\n`SEED=3 python leak.py`\n\n{cure}").case.config
    assert config.environment.env == {"MODE": "fast", "SEED": "3"}
    assert "the report's shell commands were not run" in config.reporter.doubts


def test_simple_set_up_runs_in_the_script(tmp_path, monkeypatch):
    steps = fenced(
        "$ mkdir -p in/a && touch in/a/x.txt\n$ echo 'a,b' > t.csv\n$ printf '1\\n2' > n.txt", "sh"
    )
    code = fenced("import csv\n\nprint(open('t.csv').read(), open('rows.json').read())")
    report = imported(
        f"# Odd\n\n{steps}\nThe file rows.json contains:\n\n{fenced('[1, 2]', '')}\n{code}\n{ERROR}"
    )
    assert report.runnable
    monkeypatch.chdir(tmp_path)
    exec(report.case.source, {})
    files = {path.name: path.read_text() for path in tmp_path.rglob("*.*")}
    assert files == {"x.txt": "", "t.csv": "a,b\n", "n.txt": "1\n2", "rows.json": "[1, 2]\n"}


@pytest.mark.parametrize("step", ["touch /etc/passwd", "touch ../up", "touch $(whoami)", "echo a | tee b"])
def test_other_commands_are_left_as_a_doubt(step):
    report = imported(f"# Odd\n\n{fenced(step, 'sh')}\n{ARRAY}\n{ERROR}")
    assert "pathlib" not in report.case.source
    plain = imported(f"# Odd\n\n{ARRAY}\n{ERROR}")
    assert {*report.case.config.reporter.doubts} > {*plain.case.config.reporter.doubts}


@pytest.mark.parametrize(
    "pasted",
    [
        "\n# output:\nstep 0 holds 1\nstep 1 holds 2",
        "[[1 2]\n [3 4]]",
        "\n0 100 MB\n1 200 MB",
        "\n   a  b\n0  1  2",
    ],
)
def test_output_inside_the_fence_is_dropped(pasted):
    code = "import numpy as np\n\nprint(np.ones(\n    2\n))"
    assert source_of(fenced(f"{code}\n{pasted}")).strip() == code


def test_output_between_two_prints_is_dropped():
    source = source_of(fenced("import numpy as np\nprint(np.ones(2))\n[1. 1.]\nprint(2)"))
    assert source.splitlines()[2:] == ["print(2)"]


@pytest.mark.parametrize(
    "words",
    [
        "scipy 1.6.3 works, but scipy 1.7.0 leaks.",
        "With scipy 1.6.3 memory is flat. With 1.7.0 it grows.",
        "Since upgrading from scipy 1.6.3 to 1.7.0 it leaks.",
        "It leaks in scipy 1.7.0 but not in 1.6.3.",
        "scipy 1.6.3: OK\nscipy 1.7.0: leak",
        f"Leak test, scipy==1.6.3:\n{fenced('9 MB, 9 MB', '')}\nLeak test, scipy==1.7.0:\n{fenced('9 MB, 90 MB', '')}",
    ],
)
def test_the_bad_release_is_run_and_the_good_one_kept(words):
    config = imported(f"# Memory leak\n\n{words}\n\n{LOOP}").case.config
    assert (config.environment.requirements, config.reporter.good_release) == (
        ["scipy==1.7.0"],
        "scipy==1.6.3",
    )


def test_releases_with_no_verdict_are_all_kept_to_be_tried():
    report = imported(f"# Memory leak\n\nI compared scipy 1.6.3 and scipy 1.7.0.\n\n{LOOP}")
    assert (report.packages, report.other_releases) == ({"scipy": "1.6.3"}, ["1.7.0"])


@pytest.mark.parametrize(
    "block",
    [
        "import org.tensorflow.Graph;\n\nGraph graph = new Graph();\nwhile (true) {\n  graph.close();\n}",
        "Interpreter model = new Interpreter(load());\nmodel.run(input, output);\nmodel.close();",
        "#!/bin/bash\nCOUNT=3\nfor i in 1 2 3; do\n  python run.py $i\ndone",
        "export A=1\ncd build\nmake -j4",
        "loss = 0.31 (2.1 sec)\nloss = 0.29 (2.0 sec)\nKilled",
        "I0102 10:00:01.1 trainer.py:80] step=1 loss=0.3\nI0102 10:00:02.1 trainer.py:80] step=2 loss=0.2",
    ],
)
def test_shell_java_and_logs_are_not_python(block):
    assert imported(f"# Memory leak\n\n{fenced(block, '')}").case is None


def test_a_long_block_and_a_pip_line_that_continues_import_like_any_other():
    rows = "".join(f"row_{n} = np.full((3, 3), {n}, dtype=np.float32)\n" for n in range(5000))
    report = imported(fenced(f"!pip install numpy==1.26.4 \\\n    scipy==1.11.0\nimport numpy as np\n{rows}"))
    assert report.runnable
    assert report.case.config.environment.requirements == ["numpy==1.26.4", "scipy==1.11.0"]
    assert report.case.source.endswith(rows)


def test_the_gpu_package_of_tfjs_gives_way_to_the_cpus():
    report = imported(
        "# Leak\n\n" + fenced("const tf = require('@tensorflow/tfjs-node-gpu');\ntf.ones([1]);", "js")
    )
    assert report.case.config.environment.requirements == ["@tensorflow/tfjs-node"]
    assert "-gpu" not in report.case.source
    assert any("GPU" in doubt for doubt in report.case.config.reporter.doubts)


def test_keras_runs_on_the_back_end_that_fails():
    words = "It works fine with the torch backend. The JAX backend raises this."
    spec = imported(
        f"# Error\n\n{words}\n\n{fenced('import keras' + chr(10) + 'keras.ops.eye(2)')}\n{ERROR}"
    ).case.config.environment
    assert (spec.env, spec.tf, spec.requirements) == (
        {"KERAS_BACKEND": "jax"},
        None,
        ["keras", "jax", "jaxlib"],
    )


@pytest.mark.parametrize(
    ("words", "version"), [("### Versions\n\n1.12", "1.12"), ("We are on pyarrow 11.", "11.0")]
)
def test_a_version_with_no_name_is_the_repositorys(words, version):
    body = f"{fenced('import pyarrow' + chr(10) + 'pyarrow.go()')}\n{words}"
    report = imported(json.dumps({"body": body, "url": "https://github.com/apache/arrow/issues/1"}))
    assert report.packages == {"pyarrow": version}


def test_figures_below_their_sentence_are_output():
    words = "The output is:\n0 [0.15]\n1 [0.15]\n\nThe correct output should be:\n0 [0.5]\n1 [0.5]"
    signature = imported(f"# Odd\n\n{ARRAY}\n{words}").case.config.signature
    assert (signature.output, signature.expected_output) == ("0 [0.15]\n1 [0.15]", "0 [0.5]\n1 [0.5]")


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("# DOC: the example of `sum` is outdated\n\nSee the page.", "documentation"),
        (
            "# It stops\n\n### Issue type\n\nBuild/Install\n\n```\nimport tensorflow\n```",
            "installing or building",
        ),
        ("# bazel fails on my machine\n\n```\nERROR: no such package\n```", "installing or building"),
        ("# Crash on Android 13\n\n```java\nmodel.run(a, b);\n```", "a mobile or embedded device"),
        ("# Cannot build a model twice\n\nIt raises.", None),
        (f"# Error after pip install\n\n{ARRAY}\n{ERROR}", None),
    ],
)
def test_what_is_not_something_to_run(text, topic):
    assert imported(text).other_topic == topic
