import json
import random
import re

import pytest
from markdown_it import MarkdownIt

from reprokit.reports import escaping
from reprokit.reports.embedded import read_report
from reprokit.reports.markdown import render_markdown
from reprokit.reports.page import render_html
from reprokit.reports.redaction import Redactor
from tests.reports.made_runs import LEAK, MACHINE

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = "``` </details></script><img src=x> @someone #12 [a](b) | *b* `<i>` --> \x1b[31m\n# heading\n````\n"
TOKEN = "ghp_" + "a1B2" * 9


def outside_code(html):
    return re.sub(r"<code.*?</code>|<!--.*?-->", "", html, flags=re.DOTALL)


def test_awkward_text_is_harmless_wherever_it_stands(make):
    quoted = json.dumps(AWKWARD)
    config = f'title = {quoted}\nsource = {quoted}\n[[variants]]\nname = "reported"\ndescription = {quoted}'
    script = f"print(r'''{AWKWARD.replace(chr(27), '')}''')\n"
    made = make(config, {"repro.py": script.encode()})
    made.trial(**LEAK | {"reason": AWKWARD}, label=AWKWARD, step=AWKWARD, log=AWKWARD)
    made.run.warnings, made.run.repeat_command, made.run.case = [AWKWARD], [AWKWARD], AWKWARD

    report = render_markdown(made.stored)
    html = GITHUB.render(report)
    assert not re.search(r"<(img|script|h1|i|a)\b|\x1b", html)
    assert not re.search(r"@someone|#12", outside_code(html))
    assert html.count("<details>") == html.count("</details>")
    assert html.count("<td") == html.count("<th>") + html.count("<th ")
    assert read_report(report).case.source == script

    page = render_html(made.stored)
    assert "<img" not in page
    assert page.count("</script>") == 2


def test_any_mix_of_markup_renders_as_plain_text_and_code():
    pieces = [*"`*_[]()<>&|~#@!-+=\\ \n$:", "``", "a", "1.", "@x", "#1", "<b>", "http://x", "&lt;", "    "]
    chance = random.Random(2)
    for _ in range(1500):
        value = "".join(chance.choices(pieces, k=chance.randint(1, 9)))
        html = GITHUB.render(escaping.text(value))
        assert set(re.findall(r"</?(\w+)", html)) <= {"p", "code"}, value
        assert not re.search(r"@\w|#\d", outside_code(html)), value


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('File "/home/ada/x.py"', 'File "~/x.py"'),
        (r"C:\Users\ada\x.py and /Users/ada/y", r"~\x.py and ~/y"),
        (f"token {TOKEN}.", "token [redacted]."),
        ("https://ada:hunter2@example.org/simple", "https://[redacted]@example.org/simple"),
        ("AWS_SECRET_ACCESS_KEY=abc/def+ghi next", "AWS_SECRET_ACCESS_KEY=[redacted] next"),
        ('os.environ["DB_PASSWORD"] = "hunter2"', 'os.environ["DB_PASSWORD"] = "[redacted]"'),
        ("Authorization: Bearer abcdefghijklmnop0123", "Authorization: Bearer [redacted]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----", "[redacted]"),
        ("on this host (build-17) or build-17.corp.example:80", "on this host ([host]) or [host]:80"),
        ("ada@data: data.shuffle()", "ada@[host]: data.shuffle()"),
    ],
)
def test_what_is_private_is_redacted(before, after):
    assert Redactor([MACHINE.name, "data"], vocabulary="data.shuffle()")(before) == after


@pytest.mark.parametrize(
    "code",
    [
        "token = tokenizer(text)",
        'pad_token="<|endoftext|>"',
        "connect(password=args.password)",
        "TOKENIZERS_PARALLELISM=false",
        "https://example.org/home/page",
        "s3://data/train.tfrecord",
        "import * as tf from 'https://example.org/@tensorflow/tfjs'",
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert Redactor(["data"], vocabulary=code + " data")(code) == code


@pytest.mark.parametrize("render", [render_markdown, render_html])
def test_nothing_private_reaches_a_report_and_altered_code_says_so(make, render):
    private = f"/home/ada/data {TOKEN} {MACHINE.name}"
    made = make(f'title = "{private}"', {"repro.py": f"open('{private}')\n".encode()})
    made.trial(**LEAK | {"reason": private}, label=private, log=private, env={"LD_PRELOAD": private})
    made.run.repeat_command = private.split()
    report = render(made.stored)
    assert not re.search("/ada|ghp_|build-17", report)
    assert "This differs from what ran" in report
