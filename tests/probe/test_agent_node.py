"""The Node agent, in real processes. The tests are marked because they install its parser from npm."""

import json
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

import reprokit.probe

pytestmark = [pytest.mark.engine, pytest.mark.skipif(not shutil.which("npm"), reason="needs Node and npm")]

AGENT = Path(reprokit.probe.__file__).parent / "node" / "agent.js"
# Other versions to try as well, such as a Node 12, separated by colons.
NODES = ["node", *filter(None, os.environ.get("REPROKIT_TEST_NODES", "").split(":"))]


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    install = [
        "npm",
        "install",
        "--silent",
        "--ignore-scripts",
        "--prefix",
        folder,
        "acorn@8",
        "acorn-walk@8",
    ]
    subprocess.run(install, check=True, timeout=120)
    return folder


@pytest.fixture(params=NODES, ids=range(len(NODES)))
def run(request, tools, tmp_path):
    """Returns the counters. It checks that a plain run gives the same output and exit code."""

    def execute(*words, **options):
        command = [request.param, *words, "--flag"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30, **options)
        return done.returncode, done.stdout

    def run(source, name="script.js", code=0, options=None):
        (tmp_path / name).write_text(textwrap.dedent(source).removeprefix("\n"))
        with (tmp_path / "board").open("w+") as board, (tmp_path / "notes").open("w") as notes:
            variables = {"REPROKIT_BOARD_FD": str(board.fileno()), "REPROKIT_NODE_TOOLS": str(tools)}
            variables["REPROKIT_AGENT"] = json.dumps(options or {})
            variables["REPROKIT_NOTES_FD"] = str(notes.fileno())
            channels = [board.fileno(), notes.fileno()]
            seen = execute("--require", AGENT, name, env=os.environ | variables, pass_fds=channels)
            counters = json.loads(board.readline())
        assert seen == execute(name)
        assert seen[0] == code
        assert counters.pop("ended") == 1
        assert counters["js_heap"] > 0
        return {key: count for key, count in counters.items() if not key.startswith("js_")}

    return run


def test_the_script_sees_a_plain_run(run):
    counters = run("""
        #!/usr/bin/env node
        'use strict';
        for (let n = 0; n < 3; n++) console.log(new Error().stack.split('\\n')[1].replace(/:\\d+\\)$/, ''));
        console.log(require.main === module, process.argv, process.execArgv, Object.keys(global));
        console.log(Object.keys(require.cache), `${() => { for (;;) f() }}`, `${Function.prototype.toString}`);
        console.log(Object.keys(process.env).filter((name) => /_FD$|_TOOLS$/.test(name)));
        console.log(require('fs').readFileSync(__filename, 'utf8'));
    """)
    assert counters == {"loop_3": 3}


def test_every_kind_of_loop_is_counted_exactly(run):
    counters = run("""
        let total = 0
        outer: for (let a = 0; a < 1000000; a++) { total += Number(a); if (a > 5) continue outer }
        for (const a of [1, 2, 3]) if (a > 1) total += Number(a); else total--
        while (total > 0) total = Number(0)
        do total += Number(1)
        while (total < 7)
        for (const key in {a: 1, b: 2}) for (const b of [1]) console.log(key, b)
        const timer = setInterval(() => ++total < 11 || clearInterval(timer), 1)
    """)
    assert counters == {"loop_2": 1000000, "loop_3": 3, "loop_4": 1, "loop_5": 7, "loop_7": 2, "loop_8": 4}


def test_swallowed_errors_are_counted(run, tmp_path):
    run("""
        for (let n = 0; n < 3; n++) try { absent() } catch (error) {}
        try { try { null.x } catch (error) { throw error } } catch { console.log('outer') }
        Promise.reject(new RangeError('r')).catch((error) => ({ error })).then((x) => console.log(x.error.name))
        Promise.reject(Symbol()).catch(function (error) { 'use strict'; console.log(this, error) })
        Promise.reject(1).catch(console.log)
        for (const n of [1]) Promise.reject(n).catch(() => n)
        Promise.reject(1).catch(function (error) { function error() {} })
    """)
    notes = map(json.loads, (tmp_path / "notes").read_text().splitlines())
    assert {note["line"]: (note["type"], note["times"]) for note in notes if note["kind"] == "caught"} == {
        "script.js:1": ("ReferenceError", 2),
        "script.js:3": ("RangeError", 1),
        **{f"script.js:{line}": ("Error", 1) for line in (2, 4, 6, 7)},
    }


def test_an_es_module_is_counted(run):
    source = """
        import fs from 'fs';
        function* images() { for (let n = 0; n < 50; n++) yield n; }
        console.log([...images()].length, fs.readFileSync(process.argv[1], 'utf8'));
    """
    assert run(source, "script.mjs") == {"loop_2": 50}


@pytest.mark.parametrize(
    "body",
    [
        "for (let n = 0; n < 3; n++) rows.push(n); return rows",
        "for (let n = 0; n < 3; n++) total += n; return total",
        "for (let n = 0; n < 3; n++) passed[n] = n",
        "for (let n = 0; n < 3; n++) if (n > 3) return n",
    ],
)
def test_a_loop_whose_result_is_used_is_never_lengthened(run, body):
    source = f"function handle(passed) {{ let rows = [], total = 0; {body} }}\nconsole.log(handle([]))"
    assert run(source, options={"lengthen": {"loop": "loop_1", "factor": 2}}) == {"loop_1": 3}


def test_a_loop_that_only_fills_a_list_is_lengthened(run):
    source = "const kept = []; for (let n = 0; n < 3; n++) kept.push(n);\nconsole.log(kept.length > 0)"
    assert run(source, options={"lengthen": {"loop": "loop_1", "factor": 2}}) == {"loop_1": 6}


def test_marks(run):
    marked_loop = "for (const a of 'abc') {\n  for (const b of 'de') { // reprokit: step\n  }\n}"
    assert run(marked_loop) == {"loop_2": 6}
    assert run("[1, 2, 3].forEach(() => {\n  // reprokit: step\n});\nfor (const a of 'ab') {}") == {"mark": 3}


def test_failures_keep_their_exit_codes(run):
    assert run("for (const a of 'ab') throw new Error(a)", code=1) == {"loop_1": 1}
    assert run("for (const a of 'ab') process.exit(7)", code=7) == {"loop_1": 1}
    assert run("for (", code=1) == {}


def test_workers_and_children_run_without_the_agent(run):
    counters = run("""
        function work() { for (let n = 0; n < 3; n++) console.log(n); }
        if (process.send) work();
        else require('child_process').fork(__filename).on('exit', () => {
          new (require('worker_threads').Worker)(`(${work})()`, { eval: true });
        });
    """)
    assert counters == {}


def test_tensors_are_read_from_the_engine(run):
    """With a stand-in for TensorFlow.js. benchmarks/ and the bundled cases use the real one."""
    counters = run("""
        global._tfengine = { state: { numTensors: 4, numBytes: 64 }, gradients() {} };
        _tfengine.gradients(); _tfengine.gradients();
    """)
    assert counters == {"tensors": 4, "tensor_bytes": 64, "fit": 2}
