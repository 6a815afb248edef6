import datetime
import json

import pytest

from tests.importing.forms import FORMS, SCRIPT, fenced, form_today, imported

SPELLINGS = {
    "v2.3.0-54-gfcc4b966f1 2.3.1": "2.3.1",
    "v2.0.0-rc2-26-g64c3d382ca 2.0.0": "2.0.0",
    "v2.4.0-rc3-20-g97c3fef64ba 2.4.0-rc4": "2.4.0rc4",
    "v1.12.1-108954-g88310ddcbdd 2.17.0-dev20240412": "2.17.0.dev20240412",
    "v1.12.1-109002-g2c2c0a17f05": "nightly",
    "2.1.0-dev20191231 (v1.12.1-21412-g3a094e6 2.1.0-dev20191231)": "2.1.0.dev20191231",
    "v2.3.0-0-gb36436b087": "2.3.0",
    "('2.2.0', 'v2.2.0-0-g2b96f3662b')": "2.2.0",
    "('v0.11.0-2614-g14aeb08-dirty', '0.12.0-rc0')": "0.12.0rc0",
    "'v1.8.0-1451-g6ba9573' 1.8.0": "1.8.0",
    "v2.0.0-rc2-26-g64c3d38 2.0.0 (problem disappears on v1.14.0-rc1-22-gaf24dc91b5 1.14.0)": "2.0.0",
    "tf 2.8": "2.8",
    "2.10": "2.10",
    "2.20": "2.20",
    "2.13, 2.12, 2.11": "2.13",
    "2.16.1 and 2.17": "2.16.1",
    "v2.0.0 and v2.1.0": "2.0.0",
    "1.12.0 / 1.15.0": "1.12.0",
    "2.1.0 (also tested on 2.0.0)": "2.1.0",
    "tf 2.21.0 (also reproducible on 2.20.0 and tf-nightly)": "2.21.0",
    "tf 2.9 and 2.13.0-dev20230219": "2.9",
    "2.9 and nightly": "2.9",
    "tf2.5-2.8": "2.5",
    "2.11.0-dev20220914": "2.11.0.dev20220914",
    "tf-nightly==2.3.0.dev20200513": "2.3.0.dev20200513",
    "tf_nightly-2.3.0.dev20200526-cp37-cp37m-manylinux2010_x86_64.whl": "2.3.0.dev20200526",
    "tf-nightly (2.2)": "nightly",
    "tf-nigthtly": "nightly",
    "2.0.0rc": "2.0.0rc0",
    "2.0 alpha gpu": "2.0.0a0",
    "2.0.0a0-py3-jupyter": "2.0.0a0",
    "tensorflow-gpu==2.0.0-beta1": "2.0.0b1",
    "1.8.0-gpu": "1.8.0",
    "tensorflow2.2.0rc3": "2.2.0rc3",
    "Tensorflow(GPU)2.16.1": "2.16.1",
    "ubuntu22+python3.10+tf2.11": "2.11",
    "2.3.x": "2.3",
    "[version]": None,
    "": None,
}


@pytest.mark.parametrize(("written", "meant"), SPELLINGS.items())
def test_every_spelling_in_a_field(written, meant):
    form = form_today(written).replace('(tf-nightly = "2.15.0.dev20230904")', "")
    assert imported(form).packages.get("tensorflow") == meant


@pytest.mark.parametrize("form", FORMS)
def test_every_generation_of_the_form(form):
    report = imported(form("v2.3.0-54-gfcc4b966f1 2.3.1", "3.6.9"))
    assert (report.packages, report.python, report.gpu) == ({"tensorflow": "2.3.1"}, "3.6", None)
    assert (report.case.source, report.repairs, report.runnable) == (SCRIPT, [], True)
    assert report.case.config.reporter.environment["python"] == "3.6.9"
    assert (report.library, report.symptom.kind) == ("tensorflow", "memory")


@pytest.mark.parametrize("form", FORMS[2:])
def test_a_blank_form_states_nothing(form):
    report = imported(form("", ""))
    assert (report.packages, report.python) == ({}, None)
    assert report.questions == ["Which version of tensorflow and of Python do you use?"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("3.10 and 3.9", "3.10"),
        ("3.6.9 (google colab)", "3.6"),
        ("3.11.0rc1", "3.11"),
        ("Locally, 3.8.2", "3.8"),
    ],
)
def test_python_spellings(written, meant):
    assert imported(form_today(python=written)).python == meant


def test_of_two_pythons_the_one_that_can_be_built_is_taken():
    assert imported(form_today("1.15.0", "2.7.17 / 3.7.5")).case.config.environment.python == "3.7"


@pytest.mark.parametrize(
    ("prose", "tf", "python"),
    [
        ("tensorflow 2.7 python 3.7", "2.7", "3.7"),
        ("It began with tensorflow-2.5 for me.", "2.5", None),
        ("My set-up is ubuntu22+python3.10+tf2.11", "2.11", "3.10"),
        ("I use Tensorflow(GPU)2.16.1", "2.16.1", None),
        ("TF 2.3 works fine, but TF 2.5 leaks.", "2.5", None),
        ("It leaks since I upgraded from TF 2.12 to 2.15.", "2.15", None),
        ("After updating from tensorflow 2.12.0 to tensorflow 2.15.1 it leaks.", "2.15.1", None),
        ("Upgrading from TF 2.12 to 2.15 fixed it.", "2.12", None),
        ("Unlike TF 2.3, TF 2.5 leaks.", "2.5", None),
        ("- Tensorflow: 1.12.0 / 1.15.0", "1.12.0", None),
        ("**- TensorFlow version (use command below):** 2.0.0", "2.0.0", None),
        ("| TensorFlow | 2.4.1 |\n| Python | 3.8.5 |", "2.4.1", "3.8"),
        (fenced("FROM python:3.11.2\nRUN pip install tensorflow==2.12.0", ""), "2.12.0", "3.11"),
        (fenced("tensorflow-estimator==2.3.0\ntensorflow-gpu==2.3.1\nzope==5.0", ""), "2.3.1", None),
        ("Name: tensorflow\nVersion: 2.6.0", "2.6.0", None),
        (">>> import tensorflow as tf\n>>> tf.__version__\n'2.4.1'", "2.4.1", None),
        ("TensorFlow takes 2.5 GB, and TF 1.5 GB more.", None, None),
    ],
)
def test_versions_outside_a_form(prose, tf, python):
    report = imported(f"{prose}\n\n{fenced(SCRIPT)}")
    assert (report.packages.get("tensorflow"), report.python, report.case.source) == (tf, python, SCRIPT)


def test_pytorch_form_with_collect_env():
    versions = """PyTorch version: 2.0.1+cu117
OS: Ubuntu 22.04.2 LTS (x86_64)
Python version: 3.10.12 (main, Jun 11 2023, 05:26:28) [GCC 11.4.0] (64-bit runtime)
Python platform: Linux-5.15.0-x86_64
GPU models and configuration:
GPU 0: NVIDIA A10G
[pip3] numpy==1.24.4
[pip3] torchvision==0.15.2
[conda] numpy  1.21.0  pypi_0  pypi"""
    code = "import numpy as np\nimport torch\nwhile True:\n    torch.tensor(np.ones(3))\n"
    report = imported(
        f"### \U0001f41b Describe the bug\n\nIt leaks.\n{fenced(code)}\n### Versions\n\n{versions}"
    )
    assert (report.library, report.python, report.gpu) == ("torch", "3.10", "NVIDIA A10G")
    environment = report.case.config.environment
    assert environment.requirements == ["numpy==1.24.4", "torch==2.0.1"]
    assert (environment.tf, environment.gpu, report.case.source) == (None, False, code)


def test_pandas_form():
    code = (
        "import numpy as np\nimport pandas as pd\nfor _ in range(9):\n    pd.Series(np.ones(3)).to_json()\n"
    )
    listing = "python    : 3.8.6.final.0\npython-bits : 64\npandas : 1.3.3\nnumpy : 1.21.2\nscipy : None"
    report = imported(f"### Reproducible Example\n\n{fenced(code)}\n### Installed Versions\n\n{listing}")
    assert (report.library, report.python) == ("pandas", "3.8")
    assert report.packages == {"pandas": "1.3.3", "numpy": "1.21.2"}


def test_pandas_gets_the_package_that_reads_its_files():
    code = "import pandas as pd\npd.DataFrame().to_parquet('rows')\n"
    report = imported(f"{fenced(code)}\n### Installed Versions\n\npandas : 2.0.3\npyarrow : 12.0.1")
    assert report.case.config.environment.requirements == ["pandas==2.0.3", "pyarrow==12.0.1"]


def test_numpy_form():
    versions = "### Python and NumPy Versions:\n\n1.26.4\n3.11.8 (main, Feb 12 2024, 14:50:05) [GCC 13.2.1]"
    report = imported(fenced("import numpy as np\nnp.ones(3)") + versions)
    assert (report.packages, report.python) == ({"numpy": "1.26.4"}, "3.11")


@pytest.mark.parametrize(
    ("comment", "is_listed"), [("Sorry, I am on TF 2.10.0.", True), ("TF 2.9 again.", False)]
)
def test_a_version_that_the_reporter_names_later_is_listed(comment, is_listed):
    author = {"login": "reporter"}
    thread = {"body": form_today(), "author": author, "comments": [{"body": comment, "author": author}]}
    guesses = imported(json.dumps(thread)).guesses
    assert guesses == ["Took tensorflow 2.9.1, though the report also names `2.10.0`."] * is_listed


def test_scipy_line_of_bare_numbers():
    code = "from scipy.spatial import distance\nwhile True:\n    distance.cdist([[1]], [[2]])\n"
    numbers = "1.7.0 1.21.0 sys.version_info(major=3, minor=9, micro=5, releaselevel='final', serial=0)"
    report = imported(f"{fenced(code)}\n#### Scipy/Numpy/Python version information:\n{fenced(numbers, '')}")
    assert (report.library, report.python, report.packages) == ("scipy", "3.9", {"scipy": "1.7.0"})


def test_keras_form_pins_keras_and_its_back_end():
    form = "- TensorFlow backend (yes / no): yes\n- TensorFlow version: 1.14.0\n- Keras version: 2.2.4\n\n"
    environment = imported(form + fenced("import keras\nkeras.Input((1,))")).case.config.environment
    assert (environment.tf, environment.requirements) == ("1.14.0", ["keras==2.2.4"])


@pytest.mark.parametrize(
    ("stated", "version"),
    [
        (
            "- TensorFlow.js version (use command below): 3.11.0\n- Tensorflow.js Converter Version: 1.0.0",
            "3.11.0",
        ),
        ("It leaks with TFJS @ 3.11.0 here.", "3.11.0"),
        ("#### TensorFlow.js version\n\n2.40, 2.70", "2.4.0"),
        ('#### TensorFlow.js version\n{tfjs-core: "0.14.5", tfjs: "0.14.2"}', "0.14.2"),
    ],
)
def test_tfjs_forms(stated, version):
    code = "const tf = require('@tensorflow/tfjs');\nfor (let i = 0; i < 9; i++) {\n  tf.ones([i]);\n}\n"
    report = imported(f"{stated}\n\n#### Browser version\nNode v14.5.0\n\n{fenced(code, 'js')}")
    assert (report.packages, report.runnable) == ({"@tensorflow/tfjs": version}, True)
    environment = report.case.config.environment
    assert (environment.requirements, environment.node) == ([f"@tensorflow/tfjs@{version}"], "14")


@pytest.mark.parametrize(
    ("version", "created", "as_of"),
    [
        ("2.9.1", "2022-10-05", datetime.date(2022, 10, 5)),
        ("2.9.0rc1", "2022-04-25", datetime.date(2022, 4, 25)),
        ("2.12.0", "2022-10-05", None),
        ("2.11.0.dev20221101", "2022-10-05", None),
        ("2.9.1", "2026-01-01", None),
    ],
)
def test_the_date_sets_as_of_where_it_fits_the_release(version, created, as_of):
    report = imported(json.dumps({"body": form_today(version), "createdAt": f"{created}T10:00:00Z"}))
    assert report.case.config.environment.as_of == as_of


def test_a_python_that_the_release_does_not_run_on_is_dropped():
    report = imported(form_today("2.9.1", "3.12"))
    assert (report.python, report.case.config.environment.python) == ("3.12", None)


@pytest.mark.parametrize(
    ("words", "requirement", "commit"),
    [
        ("scipy: 1.12.dev0", "scipy<1.12", None),
        ("scipy: 1.12.0.dev0+1712.4cb6d0a", "scipy<1.12.0", "4cb6d0a"),
        ("scipy: 1.12.0.dev0+git20230830.b73a5ae", "scipy<1.12.0", "b73a5ae"),
        ("scipy: 1.12.0.dev2428+g8daad3364a.d20211028", "scipy<1.12.0", "8daad3364a"),
        ("scipy: 1.12.0a0+git1234abc", "scipy<1.12.0", "1234abc"),
        ("scipy: 1.11.0+53.g9540b77", "scipy==1.11.0", "9540b77"),
        ("scipy: 1.11.0.post4+g9540b77", "scipy==1.11.0", "9540b77"),
        ("It fails on current master.", "scipy", None),
        ("It fails at commit 9540b77.", "scipy", "9540b77"),
        ("scipy 1.11.0, built from main at 9540b77", "scipy==1.11.0", "9540b77"),
    ],
)
def test_a_development_build_starts_from_the_release_before_it(words, requirement, commit):
    report = imported(f"{words}\n\n{fenced('import scipy')}")
    assert report.case.config.environment.requirements == [requirement]
    assert next(iter(report.development.commits), None) == commit


@pytest.mark.parametrize(
    "words",
    [
        "scipy: 1.11.0\ncommit : 9540b77aa",
        "scipy: 1.11.0+cpu",
        "scipy: 1.11.0rc1",
        "It hangs in the main thread at 10000000 rows.",
    ],
)
def test_a_release_is_no_development_build(words):
    assert imported(f"{words}\n\n{fenced('import scipy')}").development is None


@pytest.mark.parametrize(
    "words",
    ["('SciPy', '1.11.0')", "- SciPy: Version: 1.11.0", '{\n  "scipy": {\n    "version": "1.11.0"\n  }\n}'],
)
def test_other_ways_to_list_a_version(words):
    assert imported(f"{fenced('import scipy')}\n{words}").packages == {"scipy": "1.11.0"}


@pytest.mark.parametrize(("words", "requirements"), [("PyJWT==2.8.0", ["pyjwt==2.8.0"]), ("", [])])
def test_an_unknown_import_gets_a_package_only_from_the_reports_words(words, requirements):
    report = imported(f"{words}\n\n{fenced('import jwt')}")
    assert report.case.config.environment.requirements == requirements
