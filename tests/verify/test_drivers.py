"""Which changes to a leaking script may run as its fix."""

import pytest

from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.experiments.verify.drivers import changed_drivers, does_the_same_work, with_drivers_of

SCRIPT = "total = 0\nfor step in range(900):\n    loss = train(step)\n    total += loss\n    log(loss)\n"


@pytest.mark.parametrize(
    ("old", "new", "is_the_same"),
    [
        ("+= loss", "+= loss.item()", True),
        ("log(loss)", "log(loss)\n    close()", True),
        ("    log(loss)\n", "", False),
        ("log(loss)", "log(0)", False),
        ("900", "0", False),
        ("    log(loss)", "    continue\n    log(loss)", False),
        ("    log(loss)", "    if False: log(loss)", False),
        ("total = 0", "total, log = 0, lambda _: None", False),
    ],
)
def test_it_keeps_every_call_and_branch(old, new, is_the_same):
    case = Case("demo", CaseConfig(), {"repro.py": SCRIPT.encode()})
    assert does_the_same_work(case, case.with_source(SCRIPT.replace(old, new))) == is_the_same


def test_what_a_command_names_drives_it():
    config = CaseConfig(command="bash ./soak.sh", script="")
    case, fixed = (Case("demo", config, {"soak.sh": text, "lib.py": text}) for text in (b"1", b"2"))
    assert changed_drivers(case, fixed) == ["soak.sh"]
    assert not does_the_same_work(case, fixed)
    assert with_drivers_of(case, fixed).files == {"soak.sh": b"1", "lib.py": b"2"}
