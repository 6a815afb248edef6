"""What a failing line depends on. `!` marks that line, and `-` each line that may be cut."""

import libcst as cst
import pytest

from reprokit.experiments.minimize import layout
from reprokit.experiments.minimize.needs import Needs

SCRIPTS = {
    "a module's state": "import lib\n-other = lib.make()\n-other.run()\nlib.register('x')\n!lib.get('x')",
    "an alias": "import lib\nrows = lib.Rows()\nsame = rows\nsame.add(1)\n-print(rows)\n!rows.pop()\n-rows.add(2)",
    "a file": "import lib\nwith open('a.txt', 'w') as file:\n    file.write('1')\n-n = 3\n!lib.read('a.txt')",
    "a function": "table = {}\ndef fill():\n    table['a'] = 1\nfill()\n-def idle():\n-    return 2\n!table['b']",
    "inside main": "def main():\n    x = [1]\n-    y = [2]\n-    y.pop()\n    x.pop()\n!    x.pop()\n!main()",
    "a condition": "import lib\nok = lib.check()\n-n = 1\nif not ok:\n!    raise ValueError",
    "a later pass": "x = [1]\nfor n in range(3):\n!    x[0]\n-    print(n)\n    x.clear()",
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_only_the_marked_lines_may_go(script):
    marked = script.split("\n")
    lines = [
        line.lstrip("!-") + f"  # reprokit: line {number} of the original" * line.startswith("!")
        for number, line in enumerate(marked, 1)
    ]
    needs = Needs(layout.tidy(cst.parse_module("\n".join(lines))))
    for place, line in enumerate(marked):
        if not line.startswith("import"):
            assert needs.are_kept_in("\n".join(lines[:place] + lines[place + 1 :])) == line.startswith("-"), (
                line
            )
