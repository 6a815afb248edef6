"""What must hold for any input. The property tests and the fuzzer share it."""

import json
import re

from packaging.requirements import Requirement

from reprokit.cases.config import dump_config, parse_config
from reprokit.errors import InputError
from reprokit.importing.code.syntax import syntax_error
from reprokit.importing.importer import import_thread
from reprokit.importing.report.sources import parse_thread


def check(text: str) -> None:
    try:
        report = import_thread(parse_thread(text))
    except InputError as error:
        assert error.advice
        return
    json.dumps(report.to_json(None))
    assert report.runnable or (
        report.missing and (report.questions or not any(gap.question for gap in report.gaps))
    )
    if report.case is None:
        return
    config = report.case.config
    assert parse_config(dump_config(config)) == config
    for requirement in config.environment.requirements:
        assert re.fullmatch(r"(@tensorflow/)?[a-z][a-z0-9-]*([<>=!~@][\w.*,<>=!-]+)?", requirement)
        assert report.case.runtime == "node" or Requirement(requirement).url is None
    if report.runnable and report.case.runtime == "python" and not report.python:
        assert syntax_error(report.case.source) is None
