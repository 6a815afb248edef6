"""The search for secrets. Every value is made up, and those of a known form are built from pieces."""

import base64
import contextlib
import random
import sqlite3
import string

import pytest

from reprokit.cases import file_kinds, secrets
from reprokit.cases.secrets import REDACTED, Secrets

VALUE = "Tr0ub4dor3xq"


def drawn(length, seed=1, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(letters, k=length))


def hidden(name, content):
    known = Secrets(secrets.in_files({name: content.encode()}))
    return known.hide(content, file_kinds.has_literals(name)), known


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a.py", 'DATABASES = {"default": {"USER": "app", "PASSWORD": "%s"}}'),
        ("a.py", "connect(host='db', passwd=b'%s')"),
        ("a.py", 'smtp_pass: str | None = "%s"'),
        ("a.py", 'SECRET_KEY = (\n    "%s"\n)'),
        ("a.py", 'client_secret = """%s"""'),
        ("a.py", 'os.environ.setdefault("PGPASSWORD", "%s")'),
        ("a.py", 'key = os.getenv("SERVICE_TOKEN") or "%s"'),
        ("a.py", 'parser.add_argument("--api-key", type=str, default="%s")'),
        ("a.py", 'run(["tool", "--password", "%s"])'),
        ("a.py", 'connect("host=db user=app password=%s dbname=x")'),
        ("a.py", 'connect("Server=db;Uid=app;Pwd=%s;")'),
        ("a.py", 'get("https://example.org/v1?apikey=%s&page=2")'),
        ("a.py", 'get(url, auth=("app", "%s"))'),
        ("a.py", 'server.login("app@example.org", "%s")'),
        ("a.py", 'headers = {"Authorization": "Token %s"}'),
        ("a.py", 'headers = {"X-Api-Key": "%s"}'),
        ("a.py", "cursor.execute(\"CREATE USER app IDENTIFIED BY '%s'\")"),
        ("a.py", "# the old password: %s"),
        ("a.py", 'URL = "redis://:%s@cache:6379/0"'),
        ("a.py", 'user, password = "app", "%s"'),
        ("a.py", 'creds = ("app", "%s")'),
        ("a.json", '{"secrets": {"payments": "%s"}}'),
        ("a.yaml", "api_keys:\n  - %s\nmode: quickly"),
        ("a.toml", '[credentials]\npayments = "%s"\n\n[run]\nmode = "quickly"'),
        ("a.py", 'api_secret: str = field(default="%s")'),
        ("a.py", 'value = os.environ.get(\n    "DB_PASSWORD",\n    "%s",\n)'),
        ("a.py", 'user.set_password("%s")'),
        ("a.yaml", "password: >-\n  %s\n"),
        ("a.tf", 'variable "db_password" {\n  default = "%s"\n}'),
        ("a.js", "const apiKey = process.env.API_KEY || '%s';"),
        ("a.js", "const options = { authToken: `%s` };"),
        ("a.ipynb", '{"source": ["db_password = \\"%s\\"\\n"]}'),
        ("a.sh", "export DB_PASS=%s"),
        ("a.sh", "psql ${DB_PASSWORD:-%s}"),
        ("a.sh", "curl -s -u app:%s https://example.org"),
        ("a.sh", "mysql -u app -p%s shop"),
        ("a.sh", "tool --token %s --fast"),
        ("Dockerfile", "ENV API_TOKEN %s"),
        ("a.ini", "[db]\npassword = %s\n"),
        ("a.yaml", "db:\n  password: %s # rotate\n"),
        ("a.yaml", "env:\n  - name: DB_PASSWORD\n    value: %s\n"),
        ("a.yaml", "db: {name: a, password: %s}"),
        ("a.py", 'SMTP_LOGIN = ("app", "%s")'),
        ("a.json", '[{"name": "DB_PASSWORD", "value": "%s"}]'),
        ("a.xml", '<add key="ApiKey" value="%s"/>'),
        ("a.py", 'pymysql.connect("db", "app", "%s", "shop")'),
        ("a.py", 'spark.read.option("password", "%s")'),
        ("a.py", 'spark.conf.set("fs.s3a.secret.key", "%s")'),
        ("a.py", 'config.get("db", "password", fallback="%s")'),
        ("a.py", 'os.environ["DB_PASSWORD"] = f"%s"'),
        ("a.py", 'CREDENTIALS = {"prod": {"u": "app", "p": "%s"}}'),
        ("a.sh", "redis-cli -h cache -a %s ping"),
        ("a.sh", "aws configure set aws_secret_access_key %s"),
        ("a.xml", "<password>%s</password>"),
        ("requirements.txt", "--extra-index-url https://app:%s@example.org/simple"),
        (".netrc", "machine example.org\n  login app\n  password %s\n"),
        (".npmrc", "//example.org/:_authToken=%s"),
        (".pgpass", "db:5432:shop:app:%s"),
        ("token.txt", "%s\n"),
    ],
)
def test_a_value_is_hidden_where_it_is_written_and_where_it_is_echoed(name, written):
    shown, known = hidden(name, written % VALUE)
    assert VALUE not in shown
    assert shown == written % REDACTED or "://" in written
    assert known.hide(f"could not use {VALUE}.") == f"could not use {REDACTED}."


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('get("https://example.org/a.csv?sv=2&sig=%s")', "ab12Cd"),
        ('init("https://%s@errors.example.org/7")', "ab12cd34"),
        ('os.system("wandb login %s")', "ab12cd34"),
        ('page.find_element("id", "password").send_keys("%s")', "tulips"),
        ('page.fill("#password", "%s")', "tulips"),
        ('card_pin = "%s"', "48213"),
    ],
)
def test_a_short_value_is_known_by_its_place(written, value):
    assert hidden("a.py", written % value)[0] == written % REDACTED


@pytest.mark.parametrize(
    "key",
    [
        "AK" + "IA" + drawn(16).upper(),
        "sk" + "_live_" + drawn(24),
        "sk" + "-ant-api03-" + drawn(60),
        "hf" + "_" + drawn(34),
        "S" + f"G.{drawn(22)}.{drawn(43)}",
        "-----BEGIN "
        + f"RSA PRIVATE KEY-----\\nProc-Type: 4,ENCRYPTED\\n{drawn(64)}\\n-----END RSA PRIVATE KEY-----",
        *(drawn(40, seed) for seed in range(3)),
    ],
    ids=range(9),
)
def test_a_key_is_known_by_its_form(key):
    assert hidden("a.py", f'Client("{key}")')[0] == f'Client("{REDACTED}")'


@pytest.mark.parametrize(
    "code",
    [
        'tokenizer = AutoTokenizer.from_pretrained("bert-base-uncased")',
        'generate(max_tokens=5, pad_token="<pad>", eos_token="</s>", token=token, unk_token="UNKNOWN")',
        'sorted(rows, key="name"); get(key="layer1.conv2.weight"); cache_key = "resnet50_v2"',
        'password = input("password: ")\nprint("password:", password, "token:", tokens[0])',
        'connect(f"postgres://{user}:{password}@db/x", password=password)',
        'fields = ("password", "password_hash"); secret = f"{prefix}-1"; row.get("token", "word_1st x")',
        'dsn = "password=" + password + "&x"',
        'PASSWORD_FILE = "/run/db"; password_field = "secret1"; forward_pass = "train"',
        'word = getpass("Your word"); secret = get_secret("payments")',
        'columns = ["password", "username"]; API_KEY = os.environ["API_KEY"]',
        'def login(user, password: str = "", secret=None): pass',
        'revision = "0f3a9c1d7be24455a0c8f1e2d3b4a5968778695a"',
        'op = "Conv2DBackpropInputV2WithBiasAndRelu6"; model = "TinyLlama/TinyLlama-1.1B-Chat-v1.0"',
        'letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"',
        f'image = base64.b64decode("{drawn(48)}")',
        'get("http://localhost:8000/@me"); clone("ssh://git@example.org/x")',
        'if line.startswith("-----BEGIN PRIVATE KEY-----"): count += 1',
    ],
)
def test_ordinary_code_stays_as_it_is(code):
    assert hidden("a.py", code)[0] == code


def test_a_value_is_hidden_however_it_is_spelled():
    value, long = "p@ss/w'rd\\7 é", "9f8e7d6c5b4a39281706"
    known = Secrets([value, long])
    for echo in (
        "p%40ss%2Fw%27rd%5C7%20%C3%A9",
        repr(value)[1:-1],
        base64.b64encode(value.encode()).decode(),
        long[:14],
    ):
        assert known.hide(f"got {echo}...") == f"got {REDACTED}..."


@pytest.mark.parametrize(
    ("name", "written", "value"),
    [
        ("a.ini", "password = %s\n", "two plain words"),
        ("a.py", "os.environ['WEATHER_KEY'] = '%s'", "sunshine"),
        ("a.py", "connect(password=%s)", "48151623"),
        ("a.py", "# !wandb login %s", drawn(40, letters="0123456789abcdef")),
        ("a.py", """headers = {"Cookie": "sid=%s"}""", "sunshine"),
        ("a.py", 'WEATHER_KEY = "%s"', "my-own-weather-key"),
    ],
)
def test_a_value_need_not_look_random(name, written, value):
    assert hidden(name, written % value)[0] == written % REDACTED


def test_every_part_of_a_literal_is_hidden():
    written = 'SECRET = (\n    "%s"\n    "%s"\n)\nmode = "quickly"'
    assert hidden("a.py", written % ("first-half", "second-half"))[0] == written % (REDACTED, REDACTED)


def test_printed_rows_about_people_are_hidden():
    table = "first_name,last_name,born,ward\nIda,Öst,1971-03-02,12\nBo,van Dam,1980-11-30,14\n".encode()
    output = (
        "  first_name last_name\n0  Ida   Öst  1971-03-02\n('Bo', 'van Dam')\nEpoch 12 of 14\nKeyError: 12"
    )
    known = Secrets(file_kinds.personal_details(output, {"rows.csv": table}))
    assert known.hide(output) == (
        f"  first_name last_name\n0  {REDACTED}\n('{REDACTED}')\nEpoch 12 of 14\nKeyError: 12"
    )


@pytest.mark.parametrize(("columns", "is_personal"), [("id, password_hash TEXT", True), ("x, y", False)])
def test_a_database_is_personal_by_its_columns(tmp_path, columns, is_personal):
    with contextlib.closing(sqlite3.connect(tmp_path / "app.db")) as database:
        database.execute(f"CREATE TABLE rows ({columns})")
    assert file_kinds.looks_personal("app.db", (tmp_path / "app.db").read_bytes()) is is_personal


def test_a_password_that_is_a_word_of_the_code_is_hidden_only_beside_its_name():
    code = 'import postgres\npostgres.connect(password="postgres")'
    assert Secrets(["postgres"], "import postgres").hide(code) == code.replace('"postgres"', f'"{REDACTED}"')


def test_variables_and_arguments_are_searched():
    variables = {
        "DB_PASS": "letmein",
        "LICENCE": "4f9a77c1d2e8b3a6",
        "URL": "amqp://a:b%21c3d@mq",
        "MODE": "fast",
    }
    variables |= {"TOKENIZERS_PARALLELISM": "false", "MALLOC_ARENA_MAX": "2", "PWD": "/work"}
    assert secrets.in_variables(variables) == {"letmein", "4f9a77c1d2e8b3a6", "b!c3d"}
    words = ["--password", "open sesame", "--max-tokens", "500000", "--key", "name", "db.secret=hush-hush"]
    assert secrets.in_command(words) >= {"open sesame", "hush-hush"}
    assert not secrets.in_command(words) & {"500000", "name"}


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("credentials", "", "secrets"),
        ("deploy/prod.env", "", "secrets"),
        ("my_secrets.py", "A = 'b'", "secrets"),
        ("notes", "-----BEGIN " + "PRIVATE KEY-----\nabcd", "secrets"),
        ("auth/credentials.py", "class Credentials: ...", "code"),
        ("tokenizer.py", "A = 1", "code"),
        ("conf/model.yaml", "layers: 3", "settings"),
        ("model.yaml", "layers: 3", "settings"),
        ("conf/customers.yaml", "- Ada", "data"),
        ("rows.json", "[]", "data"),
        ("rows.py", "ROWS = ['a@example.org', 'b@example.org', 'c@example.org']", "data"),
    ],
)
def test_the_kind_of_a_file(name, content, kind):
    assert file_kinds.kind_of(name, content.encode()) == kind
