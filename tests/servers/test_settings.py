"""The [server] table and its flags, and what a reply shows of them."""

import pytest

from reprokit.api.flags import Flags
from reprokit.cases.config import dump_config, parse_config
from reprokit.cases.requests import Request, route_names
from reprokit.errors import InputError
from reprokit.experiments.replay.source import open_case
from reprokit.reports.markdown import render_markdown
from reprokit.runs.findings.routes import Route
from tests.reports.made_runs import LEAK, MadeRun
from tests.support.sources import write


def opened(folder, files=None, **options):
    write(folder, files or {"repro.py": "", "body.json": "{}"})
    return open_case(str(folder), Flags(options).overrides())


@pytest.mark.parametrize(
    ("text", "parts", "kind"),
    [
        ("get /a?b={n}", ("GET", "/a?b={n}", "", None), None),
        ('POST /a  {"b": 1}', ("POST", "/a", '{"b": 1}', None), "application/json"),
        ("POST /a b=1&c=2", ("POST", "/a", "b=1&c=2", None), "application/x-www-form-urlencoded"),
        ("PUT /a @cat.png", ("PUT", "/a", "", "cat.png"), "image/png"),
    ],
)
def test_a_request_is_read(text, parts, kind):
    assert (Request.parse(text), Request.parse(text).content_type) == (parts, kind)


def test_the_same_route_with_another_body_has_another_name():
    assert route_names([*map(Request.parse, ["PUT /a 1", "PUT /a 2"])]) == ["PUT /a", "PUT /a (2)"]


@pytest.mark.parametrize(
    "options",
    [
        {"request": "/health"},
        {"request": "GET http://localhost:8000/"},
        {"request": "POST /a @../outside.json"},
        {"request": "GET /", "load": "python load.py"},
        {"request": "GET /", "header": "no colon"},
        {"request": "GET /", "header": "A: b\r\nC: d"},
        {"request": "GET /", "port": 70000},
        {"load": "python 'load.py"},
        {"load": "python"},
        {"port": 8000},
    ],
)
def test_bad_input_is_refused_with_advice(tmp_path, options):
    with pytest.raises(InputError) as refusal:
        opened(tmp_path, **options)
    assert refusal.value.advice
    assert "--command" not in refusal.value.advice


def test_flags_lie_over_the_table(tmp_path):
    files = {"repro.py": "", "body.json": "", "case.toml": '[server]\nload = "python load.py"\nport = 81'}
    config = opened(tmp_path, files, request=["POST /a @body.json"], header="Accept: */*").config
    server = config.server
    assert (server.load, server.port, server.headers) == (None, 81, {"Accept": "*/*"})
    assert parse_config(dump_config(config)) == config


def test_a_node_command_is_a_script_with_its_packages(tmp_path):
    files = {"src/a.js": "", "b.js": "", "package.json": '{"dependencies": {"express": "^4.18.0"}}'}
    case = opened(tmp_path, files, command="PORT=81 node src/a.js --quiet", request="GET /")
    spec = case.config.environment
    assert (case.runtime, case.config.script, case.files.keys()) == ("node", "src/a.js", files.keys())
    assert (spec.requirements, spec.env) == (["express@^4.18.0"], {"PORT": "81"})
    assert case.config.variants[0].args == ["--quiet"]


def test_a_reply_hides_the_secrets_of_requests(tmp_path):
    planted = ["plainword", "otter-lake-5", "amberlynx", "7c1d9e2f8a3b6d40", "heronmoss", "fernvalley"]
    route = f"GET /a?api_key={planted[3]}"
    options = {
        "header": [f"X-Tenant: {planted[0]}", f"Authorization: Bearer {planted[1]}", "Accept: text/csv"],
        "request": [
            f'POST /b {{"password": "{planted[2]}"}}',
            route,
            f"POST /c user=ann&password={planted[4]}",
        ],
    }
    options["request"].append(f'POST /d {{"client": {{"secret": "{planted[5]}"}}, "n": {{n}}}}')
    made = MadeRun(tmp_path / "runs", dump_config(opened(tmp_path / "case", **options).config))
    made.run.repeat_command = Flags(options).command("run", "case")
    routes = [
        Route(route=name, counter=f"route_{number}", requests=9, verdict="growing")
        for number, name in enumerate(["POST /b", route], 1)
    ]
    made.trial(**LEAK, routes=routes, step_counter="route_2", step=f"a request to `{route}`")
    reply = render_markdown(made.stored)
    assert [value for value in planted if value in reply] == []
    assert "text/csv" in reply and "| `POST /b` | growing |" in reply
