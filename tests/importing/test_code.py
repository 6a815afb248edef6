import ast
import html
import re
import textwrap

import pytest

from reprokit.cases.requirements import with_script_environment
from tests.importing.forms import SCRIPT, fenced, form_today, imported, source_of

LINES = SCRIPT.splitlines()
PROMPTED = "\n".join(("... " if line.startswith(" ") else ">>> ") + line for line in LINES if line)
TRACEBACK = (
    'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n    x = f(1)\nKeyError: 3'
)


def ticked(indent):
    return "\n".join(re.sub(r"^( *)(.+)", lambda m: f"{indent * (len(m[1]) // 4)}`{m[2]}`", x) for x in LINES)


DAMAGE = {
    "prompts": (fenced(f"Python 3.9.1 (default)\n{PROMPTED}\nrow tf.Tensor([0 1 2 3])"), "prompts"),
    "prompts with no fence": (f"See:\n\n{PROMPTED}\nrow [0 1 2 3]\n\nWhy is that?", "prompts"),
    "pip line": (fenced(f"!pip install -q tensorflow==2.9.1\n%matplotlib inline\n{SCRIPT}"), "magics"),
    "timing magic": (fenced(SCRIPT.replace("rows = ", "%time rows = ")), "magics"),
    "indented in its fence": (fenced(textwrap.indent(SCRIPT, "    ")), "indentation"),
    "indented with no fence": (
        f"Code:\n\n{textwrap.indent(SCRIPT, '    ')}\nIt's f(x) = bad.",
        "indentation",
    ),
    "first line stripped": (fenced(textwrap.indent(SCRIPT, "  ").lstrip()), "first line"),
    "non-breaking spaces": (fenced(SCRIPT.replace(" ", "\xa0")), "non-breaking"),
    "curly quotes": (fenced(SCRIPT.replace('"row"', "\u201crow\u201d")), "curly"),
    "entities": (f"<pre><code>{html.escape(SCRIPT)}</code></pre>", "entities"),
    "one pair of backticks": (f"Run this:\n`{SCRIPT.rstrip()}`\nand watch it.", "backticks"),
    "backticks and nbsp": (ticked("&nbsp;" * 4), "backticks"),
    "backticks and underscores": (ticked("____"), "backticks"),
    "profiler output": (
        fenced(f"{SCRIPT}\nLine #    Mem usage    Increment\n  4  80.1 MiB  x = 1"),
        "output",
    ),
    "traceback": (fenced(f"{SCRIPT}\n{TRACEBACK}"), "output"),
    "prose in the fence": (fenced(f"Here's my code\n{SCRIPT}\nhttps://example.org/a"), "prose"),
    "python 2": (fenced(SCRIPT.replace('("row", row)', ' "row", row')), "Python 2"),
    "xrange": (fenced(SCRIPT.replace(" range", " xrange")), "Python 2"),
    "long": (fenced(SCRIPT.replace("500", "500L")), "Python 2"),
    "missing colon": (fenced(SCRIPT.replace("(500):", "(500)")), "colon"),
    "tabs": (fenced(SCRIPT.replace("    for row", "\tfor row")), "tabs"),
}
INTACT = {
    "tildes": fenced(SCRIPT, "", "~~~") + fenced(TRACEBACK, "python", "~~~"),
    "four backticks": fenced(SCRIPT, "python3", "````"),
    "capital tag": fenced(SCRIPT, "Python"),
    "code on the fence's lines": f"So: ```{SCRIPT.rstrip()}``` and it grows.",
    "never closed": f"```\n{SCRIPT}",
    "in a quote": textwrap.indent(fenced(SCRIPT), "> ", lambda _: True),
    "after a Dockerfile and a log": fenced("FROM python:3.9\nRUN pip install x", "")
    + f"{TRACEBACK}\n\n{SCRIPT}",
    "three quotes": f"Code\n'''\n{SCRIPT}'''\nThat is all.",
    "after a version check": fenced("import tensorflow as tf\n\nprint(tf.__version__)") + fenced(SCRIPT),
    "bare script": SCRIPT,
    "before its output": fenced(SCRIPT) + fenced("step=1 rss=20\nloss: 0.3", ""),
}


@pytest.mark.parametrize(("text", "word"), DAMAGE.values(), ids=DAMAGE)
def test_damage_is_repaired_and_listed(text, word):
    report = imported(text)
    assert ast.dump(ast.parse(report.case.source)) == ast.dump(ast.parse(SCRIPT))
    assert report.runnable
    assert len(report.repairs) == 1
    assert word in report.repairs[0]


@pytest.mark.parametrize("text", INTACT.values(), ids=INTACT)
def test_sound_code_is_found_and_left_alone(text):
    report = imported(text)
    assert (report.case.source, report.repairs, report.missing) == (SCRIPT, [], [])


def test_repairs_leave_strings_alone():
    code = 'text = "\u201ca\xa0b\u201d"\nprint(\u201chi\u201d, text)\nnote = """\n!ls\n"""\n!ls\n'
    assert (
        source_of(fenced(code))
        == 'text = "\u201ca\xa0b\u201d"\nprint("hi", text)\nnote = """\n!ls\n"""\n# !ls\n'
    )


def test_profile_is_commented_out_only_where_it_is_bare():
    code = "@profile\ndef work():\n    return [1]\n\nwork()\n"
    assert source_of(fenced(code)) == f"# {code}"
    declared = f"from memory_profiler import profile\n{code}"
    assert source_of(fenced(declared)) == declared


def test_an_added_import_is_marked_as_ours():
    report = imported(fenced("for i in range(9):\n    np.ones(i)"))
    assert report.case.source.startswith("import numpy as np  # added by reprokit\n")


def test_of_alternatives_the_one_said_to_leak_is_taken():
    cured = SCRIPT.replace(".batch(4)", "")
    report = imported(f"This works fine:\n{fenced(cured)}\nThis one leaks:\n{fenced(SCRIPT)}")
    assert report.case.source == SCRIPT


def test_cells_are_joined_and_a_workaround_is_not():
    setup, loop = SCRIPT.split("\n\nfor epoch")
    cure = fenced("rows = rows.cache()")
    text = f"{fenced(setup)}\nA workaround:\n{cure}\nThen run:\n{fenced('for epoch' + loop)}\nOr:\n{cure}"
    assert source_of(text) == SCRIPT


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (" ".join(SCRIPT.split()), ["flattened"]),
        ("# set up " + " ".join(SCRIPT.split()), ["flattened"]),
        (SCRIPT.replace("batch(4)", "map(decode)"), ["`decode`"]),
        ("names = ['a', ''b']\n" + SCRIPT.replace("batch(4)", "map(decode)"), ["line 1", "`decode`"]),
        (SCRIPT.replace("    ", ""), ["indented block"]),
        ("import pandas as pd\npath = 'sales.csv'\npd.read_csv(path)", ["`sales.csv`"]),
        ("import glob\nprint(glob.glob('*'))", ["folder of data files"]),
        ("import sys\nprint(sys.argv[1])", ["sys.argv"]),
        ("import os\ndef main(n):\n    os.getpid()", ["never runs"]),
        ("import my_models\nmy_models.train()", ["`my_models`"]),
        ("https://colab.research.google.com/drive/1abc?usp=sharing", ["link: https://colab"]),
        ("Please see my notebook: https://colab.research.google.com/drive/1abc", ["link"]),
        ("It just happens.", ["no code"]),
        ("const x = tf.ones([size]);\ndocument.write(x);", ["browser", "`size`"]),
    ],
)
def test_what_cannot_be_repaired_is_named_and_asked_for(code, words):
    report = imported(form_today(code=code))
    assert not report.runnable
    assert len(report.missing) == len(words) <= len(report.questions)
    assert all(word in missing for word, missing in zip(words, report.missing, strict=True))


@pytest.mark.parametrize(
    "code",
    [
        "import numpy as np\nnp.save('a.npy', [1])\nnp.load('a.npy')",
        "name = 'out.txt'\nopen(name, 'w').close()\nprint(open('out.txt').read())",
        "print(open('/proc/self/statm').read())",
        "import sys\nprint(sys.argv[1] if len(sys.argv) > 1 else 3)",
        "from math import *\nprint(sqrt(2))",
        "def unused():\n    return absent\n\ndef start():\n    global n\n    n = 1\n\nstart()\nprint(n)",
        "try:\n    import rare_thing\nexcept ImportError:\n    pass\nprint([x for x in range(3)])",
        "import pandas as pd\npd.read_json('[1, 2]')",
        "import * as tf from '@tensorflow/tfjs';\n"
        "const go = async (n, {a}) => { await tf.ones([n, a]).data(); };"
        "\nfunction f(x = g(), y) { return /ab+/g.test(`${x}`) ? y : 1e3; }\nfunction g() {}\ngo(1, {a: 2});",
    ],
)
def test_a_complete_script_is_not_called_incomplete(code):
    assert imported(fenced(code)).missing == []


def test_requirements_come_from_imports_of_known_packages_only():
    report = imported(fenced("import psutil, cv2, os\nimport reqeusts\nfrom sklearn import svm\nprint(1)"))
    assert report.case.config.environment.requirements == ["psutil", "opencv-python-headless", "scikit-learn"]
    assert report.unknown_modules == ["reqeusts"]
    assert "`psutil`" in report.guesses[-1]


def test_pip_lines_give_only_plain_names_and_versions():
    line = (
        "!pip install -U -i http://x.test/simple rare-lib==1.2 'numpy<2' git+https://x.test/a ./b c.whl -r d"
    )
    report = imported(fenced(f"{line}\nimport rare_lib\nrare_lib.go()"))
    assert report.case.config.environment.requirements == ["rare-lib==1.2", "numpy<2"]
    told = " ".join(report.guesses)
    assert all(word in told for word in ("`rare-lib`, which reprokit does not know", "git+https", "`-r d`"))


def test_words_after_pip_install_in_a_remark_are_not_packages():
    report = imported(fenced("# pip install psutil before running\nimport psutil\npsutil.Process()"))
    assert report.case.config.environment.requirements == ["psutil"]


def test_a_one_line_command_is_a_script():
    command = 'python -c "import os; os.abort()"'
    assert source_of(form_today(code=command)) == source_of(f"Run `{command}`.") == "import os; os.abort()\n"


def test_unfenced_code_keeps_its_docstring():
    code = f'"""Shows the leak.\n\nRun it twice.\n"""\n\nlimit: int = 3\n{SCRIPT}'
    assert source_of(f"Here it is:\n\n{code}\nThank you all.") == code


def test_a_script_block_cannot_bring_in_a_url_or_a_path():
    block = '# /// script\n# dependencies = ["numpy < 2", "a @ https://x.test/a.whl", "/tmp/b.whl"]\n# ///\n'
    report = imported(fenced(block + SCRIPT))
    assert with_script_environment(report.case).config.environment.requirements == ["numpy<2"]
    assert "/tmp/b.whl" in report.guesses[-1]


@pytest.mark.parametrize(
    ("before", "after"),
    [("", SCRIPT), (SCRIPT[: SCRIPT.index("for epoch")], SCRIPT[SCRIPT.index("for epoch") :])],
    ids=["above", "inside"],
)
def test_a_prompt_beside_a_script_costs_none_of_its_lines(before, after):
    source = source_of(
        "It leaks.\n\n" + fenced(f"{before}>>> tf.ones(1)\ntf.Tensor([1.], shape=(1,))\n{after}")
    )
    assert ast.dump(ast.parse(source)) == ast.dump(ast.parse(f"{before}tf.ones(1)\n{after}"))


def test_a_doctest_is_not_a_session():
    code = f'def same(x):\n    """Gives it back.\n\n    >>> same(1)\n    1\n    """\n    return x\n{SCRIPT}'
    assert source_of(fenced(f"!pip install numpy\n{code}")) == f"# !pip install numpy\n{code}"


@pytest.mark.parametrize("magic", ["%timeit -n 100000 ", "%%timeit -n100 -r5\n"])
def test_code_that_timeit_repeated_is_kept(magic):
    report = imported(fenced(f"import os\n{magic}os.getpid()"))
    assert report.case.source.split() == ["import", "os", "os.getpid()"]
    assert report.repairs == ["Removed %timeit, and kept the code that it timed."]


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("parser.add_argument('--steps', required=True)", "`--steps`"),
        ("parser.add_argument('mode')", "`mode`"),
        ("parser.add_argument('mode', nargs='?')", None),
        ("parser.add_argument('--steps', default=3)", None),
    ],
)
def test_what_a_call_needs_without_saying_so(line, missing):
    head = "import argparse\nimport tensorflow as tf\nparser = argparse.ArgumentParser()"
    report = imported(fenced(f"{head}\n{line}\nparser.parse_args()"))
    assert [missing in gap for gap in report.missing] == [True] if missing else report.runnable


def several_files(
    model="import numpy as np\nfrom sizes import SIDE\n\ndef make():\n    return np.ones(SIDE)",
):
    blocks = {
        "First `model.py`:": model,
        "The settings:": "# sizes.py\nSIDE = int(1e3)",
        "And train.py:": "from model import make\n\nfor step in range(9):\n    make()",
    }
    return imported("It leaks.\n\n" + "\n\n".join(f"{lead}\n{fenced(code)}" for lead, code in blocks.items()))


def test_a_report_with_several_files_keeps_them_all():
    report = several_files()
    assert report.runnable
    assert sorted(report.case.files) == ["model.py", "repro.py", "sizes.py"]
    assert report.case.source.startswith("from model import make")
    assert report.case.config.environment.requirements == ["numpy"]


def test_a_gap_in_another_file_is_named():
    report = several_files("def make():\n    return decode(3)")
    assert report.missing == ["Used but never defined: `decode`."]


def test_an_excerpt_of_a_library_does_not_replace_it():
    excerpt, script = (
        "def ones(n):\n    return [1] * n",
        "import numpy\n\nfor n in range(9):\n    numpy.ones(n)",
    )
    report = imported(f"See numpy.py:\n{fenced(excerpt)}\n\nTo reproduce:\n{fenced(script)}")
    assert list(report.case.files) == ["repro.py"]
