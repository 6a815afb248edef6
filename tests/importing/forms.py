"""Reports written for these tests, in the forms that trackers use."""

from reprokit.importing.imported import ImportedReport
from reprokit.importing.importer import import_thread
from reprokit.importing.report.sources import parse_thread

SCRIPT = """\
import tensorflow as tf

rows = tf.data.Dataset.range(100)

for epoch in range(500):
    # a new iterator each time
    for row in rows.batch(4):
        print("row", row)
"""


def imported(text: str) -> ImportedReport:
    return import_thread(parse_thread(text))


def source_of(text: str) -> str:
    case = imported(text).case
    assert case
    return case.source


def fenced(code: str, tag: str = "python", fence: str = "```") -> str:
    return f"{fence}{tag}\n{code.rstrip()}\n{fence}\n"


def form_today(version: str = "2.9.1", python: str = "3.9", code: str = SCRIPT, log: str = "") -> str:
    fields = {
        "Issue type": "Bug",
        "Have you reproduced the bug with TensorFlow Nightly?": 'Yes (tf-nightly = "2.15.0.dev20230904")',
        "Source": "source",
        "TensorFlow version": version,
        "Custom code": "Yes",
        "OS platform and distribution": "Debian 12",
        "Mobile device": "_No response_",
        "Python version": python,
        "Bazel version": "5.3.0",
        "GCC/compiler version": "_No response_",
        "CUDA/cuDNN version": "_No response_",
        "GPU model and memory": "_No response_",
        "Current behavior?": "Memory grows with every epoch.",
        "Standalone code to reproduce the issue": fenced(code, "shell"),
        "Relevant log output": fenced(log, "shell") if log else "_No response_",
    }
    return "".join(f"### {label}\n\n{value}\n\n" for label, value in fields.items())


def form_2022(version: str = "2.9.1", python: str = "3.9", code: str = SCRIPT) -> str:
    prose = fenced("Memory grows when I call batch() in a loop.\nIt shouldn't, I think.", "shell")
    body = form_today(version, python, code).replace("Memory grows with every epoch.", prose)
    body = body.replace("TensorFlow version", "Tensorflow Version").replace("behavior", "Behaviour")
    return f"<details><summary>Click to expand!</summary> \n \n {body.rstrip()}</details>"


def form_2019(version: str = "2.9.1", python: str = "3.9", code: str = SCRIPT) -> str:
    return f"""\
<em>Please make sure that this is a bug. tag:bug_template</em>

**System information**
- Have I written custom code (as opposed to using a stock example script provided in TensorFlow): yes
- OS Platform and Distribution (e.g., Linux Ubuntu 16.04):
- TensorFlow installed from (source or binary): binary
- TensorFlow version (use command below):
{version}
- Python version: {python}
- Bazel version (if compiling from source):
- CUDA/cuDNN version:
- GPU model and memory: N/A

You can also obtain the TensorFlow version with: 1. TF 1.0: `python -c "import
tensorflow as tf; print(tf.GIT_VERSION, tf.VERSION)"` 2. TF 2.0: `python -c
"import tensorflow as tf; print(tf.version.GIT_VERSION, tf.version.VERSION)"`

**Describe the current behavior**
Memory grows with every epoch.

**Code to reproduce the issue**
{fenced(code, "")}
**Other info / logs**
"""


def form_2017(version: str = "2.9.1", python: str = "3.9", code: str = SCRIPT) -> str:
    return f"""\
### System information
- **OS Platform and Distribution (e.g., Linux Ubuntu 16.04)**: Fedora 27
- **TensorFlow version (use command below)**: {version}
- **Python version**: {python}
- **GPU model and memory**:
- **Exact command to reproduce**: python leak.py

### Describe the problem
Memory grows with every epoch.

### Source code / logs
{code}
### Thanks
"""


def form_as_text(version: str = "2.9.1", python: str = "3.9", code: str = SCRIPT) -> str:
    return f"""\
Batching leaks

System information

\u2022 TensorFlow version (use command below): {version}
\u2022 Python version: {python}

Standalone code to reproduce the issue Here's what I run (it takes a minute):

{code}
Other info / logs It\u2019s odd that batch() isn't freed.

epoch:  0
"""


FORMS = [form_today, form_2022, form_2019, form_2017, form_as_text]
