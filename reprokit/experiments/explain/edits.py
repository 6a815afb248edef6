"""A trial of changed code. A counter's key has its loop's line, which an edit may move."""

import re
import zlib
from dataclasses import replace

from reprokit.frameworks.editing import Edit
from reprokit.runs.samples import Samples
from reprokit.trials.lengthening import lengthened
from reprokit.trials.plan import Plan

_LINE_IN_A_KEY = r"(?:(?<=loop_)|(?<=comprehension_))\d+(?={suffix}$)"


class EditedCase:
    def __init__(self, edit: Edit, plan: Plan) -> None:
        """`plan` runs the case as it is written."""
        self._edit, self._plan = edit, plan
        is_entry = edit.file == plan.case.config.script
        suffix = "" if is_entry else f"_{zlib.crc32(edit.file.encode('utf-8', 'replace')):08x}"
        self._line = re.compile(_LINE_IN_A_KEY.format(suffix=suffix))

    @property
    def plan(self) -> Plan:
        case, how = self._plan.case, self._plan.lengthening
        files = {**case.files, self._edit.file: self._edit.after.encode()}
        plan = replace(self._plan, case=replace(case, files=files))
        if how is None:
            return plan
        keys = {"loop": how.loop and self._key(how.loop), "step": how.step and self._key(how.step)}
        return lengthened(plan, how.model_copy(update=keys))

    def comparable(self, samples: Samples, counter: str | None) -> Samples:
        """The samples, with the steps under the key that they have in the measured trial."""
        if counter is None or not len(samples) or self._key(counter) == counter:
            return samples
        return Samples.of(
            {name: samples[name] for name in samples.names} | {counter: samples[self._key(counter)]}
        )

    def _key(self, key: str) -> str:
        return self._line.sub(lambda line: str(self._edit.moved(int(line[0]))), key)
