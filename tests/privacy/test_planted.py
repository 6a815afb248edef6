"""Made-up secrets are planted in the usual places. None may reach a reply, a page or an export."""

import json
import zipfile

import pytest

import reprokit
from reprokit.cases.loading import load_case
from reprokit.cases.project import LoadOptions
from reprokit.errors import InputError
from reprokit.reports.embedded import read_report
from reprokit.reports.markdown import render_markdown
from tests.reports.made_runs import LEAK, MadeRun
from tests.support.sources import write

PLANTED = {
    "script": "gh" + "p_" + "Zq81" * 9,
    "module": "velvet-otter-19",
    "credentials": "AK" + "IA" + "Q7ZP" * 4,
    "yaml": "amberlynx",
    "dotenv": "quiet-heron-73",
    "key": "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAAB",
    "table": "ada.quill@customers.example",
    "flag": "plum tree!4",
    "toml": "7c1d9e2f8a3b6d40",
    "argument": "mossy-gate-58",
    "address": "tin%21badger",
    "unused": "the merger is on Friday",
}
FILES = {
    "repro.py": f"""\
import os, subprocess, sys
import settings
TOKEN = "{PLANTED["script"]}"
print(settings.DATABASE, os.environ["DB_PASS"], os.environ["SERVICE_KEY"], sys.argv)
print(open("secrets.yaml").read().split()[-1])
subprocess.run(["cat", "people.csv", "mode" + ".ini"])
raise ConnectionError(settings.BROKER)
""",
    "settings.py": f'DATABASE = {{"password": "{PLANTED["module"]}"}}\nBROKER = "amqp://app:{PLANTED["address"]}@mq"\n',
    "case.toml": f'[environment.env]\nSERVICE_KEY = "{PLANTED["toml"]}"\n',
    "mode.ini": "[run]\nmode = fast\n",
    "credentials": f"[default]\naws_access_key_id = {PLANTED['credentials']}\n",
    "secrets.yaml": f"password: {PLANTED['yaml']}\n",
    "prod.env": f"SMTP_PASSWORD={PLANTED['dotenv']}\n",
    "deploy": "-----BEGIN "
    + f"OPENSSH PRIVATE KEY-----\n{PLANTED['key']}\n-----END OPENSSH PRIVATE KEY-----\n",
    "people.csv": f"id,email\n1,{PLANTED['table']}\n",
    "plans.py": f"# {PLANTED['unused']}\n",
}
FLAGS = ["--env", f"DB_PASS={PLANTED['flag']}", "--", "--api-key", PLANTED["argument"]]


def leaked(text):
    return [place for place, value in PLANTED.items() if value in text]


def all_of(folder):
    found = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    for wheel in map(zipfile.ZipFile, folder.rglob("*.whl")):
        found += map(wheel.read, wheel.namelist())
    return b"\n".join(found).decode("utf-8", "replace")


@pytest.mark.engine
def test_none_reaches_a_reply_or_a_page_and_a_replay_asks_for_what_is_missing(cli, engine):
    write(cli.folder / "case", FILES)
    (trial,) = cli.json("run", "case", "--engine", engine, *FLAGS)["trials"]
    assert trial["files_read"] == ["mode.ini", "people.csv", "repro.py", "secrets.yaml", "settings.py"]
    assert len(leaked(cli.printed())) == 6
    (run,) = cli.runs.iterdir()
    assert (run / "files" / trial["case_files"] / "repro.py").read_text() == FILES["repro.py"]
    reply = reprokit.report(run, output=cli.folder / "reply.md")
    forms = [reprokit.report(run, template=name) for name in ("tensorflow", "pytorch")]
    for text in (reply, reprokit.report(run, format="html"), *forms):
        assert leaked(text) == []
        assert [name for name in FILES if name not in text and name != "repro.py"] == []
    found = read_report(reply)
    assert sorted(found.case.files) == ["mode.ini", "repro.py", "settings.py"]
    assert sorted(found.redacted) == ["case.toml", "repro.py", "settings.py"]

    refusal = cli.json("run", "reply.md", "--engine", engine, code=2)["error"]
    assert "--data PATH:secrets.yaml --data PATH:people.csv" in refusal["advice"]
    given = ["--data", "case/secrets.yaml", "--data", "case/people.csv"]
    (again,) = cli.json("run", "reply.md", "--engine", engine, *given)["trials"]
    assert again["error"]["type"] == "ConnectionError"


def test_a_run_with_no_record_of_its_reads_shows_only_what_its_code_names(tmp_path):
    files = {name: content.encode() for name, content in FILES.items()}
    made = MadeRun(tmp_path, files.pop("case.toml").decode(), files)
    made.trial(**LEAK, log=f"{PLANTED['yaml']} {PLANTED['flag']}", env={"DB_PASS": PLANTED["flag"]})
    reply = render_markdown(made.stored)
    assert leaked(reply) == []
    case = read_report(reply).case
    assert (sorted(case.files), case.config.data) == (
        ["repro.py", "settings.py"],
        ["secrets.yaml", "people.csv"],
    )


def test_data_is_shown_only_if_its_owner_says_so_and_secrets_never(tmp_path):
    files = {"a.csv": b"1,2\n", "b.csv": b"3,4\n", "secrets.csv": b"5,6\n"}
    made = MadeRun(tmp_path, 'publish = ["a.*", "secrets.csv"]', files)
    made.trial(**LEAK, files_read=[*files])
    assert sorted(read_report(render_markdown(made.stored)).case.files) == ["a.csv", "repro.py"]


@pytest.mark.engine
def test_none_reaches_an_export(cli):
    write(cli.folder / "case", FILES | {"plans.py": "", "grid.csv": "1,2\n"})
    said = cli("export", "case", "--out", "out", *FLAGS[:2]).stderr
    assert leaked(all_of(cli.folder / "out")) == []
    left_out = FILES.keys() - {path.name for path in (cli.folder / "out/case").iterdir()}
    assert left_out == {"credentials", "secrets.yaml", "prod.env", "deploy", "people.csv"}
    assert all(name in said and name in (cli.folder / "out/README.md").read_text() for name in left_out)
    assert load_case(cli.folder / "out/case").files["grid.csv"] == b"1,2\n"


@pytest.mark.engine
def test_none_reaches_the_wheel_of_an_exported_project(cli):
    build = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
    files = {
        "pyproject.toml": f'{build}[project]\nname = "shop"\nversion = "1"\ndescription = ""\n',
        "shop/__init__.py": FILES["settings.py"],
        "shop/secrets.yaml": FILES["secrets.yaml"],
        ".env": FILES["prod.env"],
    }
    write(cli.folder / "shop", files)
    command = f"python -m shop --password {PLANTED['argument']}"
    cli("export", "shop", "--command", command, "--out", "out", "--engine", "local")
    assert [path.name for path in (cli.folder / "out/wheels").iterdir()] == ["shop-1-py2.py3-none-any.whl"]
    assert leaked(all_of(cli.folder / "out")) == []


def test_an_imported_script_never_gets_the_project_around_it(tmp_path):
    project = write(tmp_path / "shop", {"requirements.txt": "", "settings.py": FILES["settings.py"]})
    body = "It fails.\n\n```python\nimport settings\nprint(settings.DATABASE)\n```"
    (tmp_path / "issue.json").write_text(json.dumps({"title": "A bug", "body": body}))
    folder = project / "tests/issues/1"
    reprokit.import_(tmp_path / "issue.json", folder)
    (project / "link.py").symlink_to(folder / "repro.py")
    for reference in (folder, folder / "repro.py", project / "link.py"):
        case = load_case(reference)
        assert (case.config.project, len(case.files)) == (None, 1)
    for command in ("python tests/issues/1/repro.py", "python -m tests.issues.1.repro"):
        with pytest.raises(InputError, match="stranger"):
            load_case(project, LoadOptions(command=command))
