"""The variable that keeps a Node server's growth, from real heap snapshots."""

import shutil
import subprocess

import pytest

from reprokit import paths
from reprokit.bugs.memory.explaining.keepers import add_in_node
from reprokit.runs.findings.explanation import Explanation

SCRIPT = """const { KeeperSearch } = require(process.argv[1]);
const ring = [], rows = [], state = { sessions: new Map() };
function step(n) {
  ring[n %% 50] = new Array(1000).fill(n);
  %s
}
for (let n = 0; n < 100; n++) step(n);
const search = new KeeperSearch();
for (let n = 100; n < 200; n++) step(n);
search.advance(true);
console.log(search.keeper || '');
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize(
    ("statement", "path"),
    [
        ("rows.push(new Array(8192).fill(n));", "rows"),
        ("state.sessions.set(n, { data: Buffer.alloc(65536, n) });", "state.sessions"),
        ("", None),
    ],
)
def test_what_grows_is_named_with_its_line_and_a_ring_is_not(statement, path):
    source = SCRIPT % statement
    command = ["node", "-e", f"(() => {{{source}}})()", paths.PACKAGE / "probe/node/plugins/keeper.js"]
    named = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.strip()
    found = Explanation(parts={"js-heap": 65536})
    add_in_node(found, {"server.js": source.encode()}, named)
    assert (found.kept_by and found.kept_by.path, found.line) == (path, path and "server.js:5")
