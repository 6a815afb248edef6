"""From a session and its quotations to a plain script with a signature."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from reprokit.analysis.tracebacks import exceptions_in
from reprokit.bugs.kinds import kind_of
from reprokit.cases.model import Conditions
from reprokit.importing.code.habits import ECHOED, Habits
from reprokit.importing.code.lines import words_in
from reprokit.importing.code.repairs import ADDED
from reprokit.importing.report import words
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.quotations import Quotation, shortened
from reprokit.importing.report.script import Script
from reprokit.importing.report.session import Session
from reprokit.runs.evidence import BugKind


@dataclass(frozen=True)
class Reading:
    script: Script
    signature: dict[str, Any]
    needs_control: bool = False
    """The report's words do not say that this is the bug. Another release must do otherwise."""

    @property
    def kind(self) -> BugKind:
        return kind_of(Conditions.model_validate(self.signature)).kind


@dataclass
class Claims:
    """All that a report says its code does."""

    session: Session
    contents: Contents
    habits: Habits
    values: list[Quotation]
    error: dict[str, Any] = field(default_factory=dict)
    """The signature of the error that it complains of."""
    error_lines: Mapping[int, int] = field(default_factory=dict)
    """The entries that may have raised it, each with the line within it. Empty where the report does not say."""

    @property
    def wrong(self) -> list[Quotation]:
        return [each for each in self.values if each.stance != "right"]

    def of_error(self) -> Reading | None:
        """None where the report does not say which statement raises."""
        places = [place for place in self.error_lines if self.session.stance(place) != "right"]
        if not (places := places or list(self.error_lines)) or not self.session.entries[places[-1]].node:
            return None
        entries = self.session.entries
        twins = [place for place in places if entries[place].passage == entries[places[-1]].passage]
        reading = self.raising(places[-1], self.error)
        return replace(reading, signature=self.error) if len(twins) > 1 else reading

    def of_output(self) -> Reading | None:
        return self.showing(self.wrong or self.values[:1]) if self.values else None

    def of_silence(self, raises: str | bool) -> Reading | None:
        """The script's last statement should raise, or one that did on an earlier release."""
        session = self.session
        own = [
            place
            for place, each in enumerate(session.entries)
            if each.is_in_a_block and each.text in session.first.code
        ]
        for place, entry in enumerate(session.entries):
            if session.passages[entry.passage].is_former and (former := exceptions_in(entry.shown)):
                own, raises = [place], former[-1].type
        is_handled = "except" in session.words or "aises" in session.first.code
        if not (raises and own and session.entries[own[-1]].is_simple) or is_handled:
            return None
        script, lines = session.script(own[-1:])
        return Reading(script, {"raises": raises, "line": lines[own[-1]]})

    def raising(
        self, place: int, error: dict[str, Any], failing: Collection[int] = (), is_whole: bool = False
    ) -> Reading:
        # A session can fail in showing a value, which a script would never try.
        entry = self.session.entries[place]
        forms = {place: ECHOED} if entry.shown and entry.has_a_value else {}
        script, lines = self.session.script([place], forms, failing, is_whole)
        return Reading(script, error | {"line": lines[place] + self.error_lines.get(place, 0)})

    def echoes(self, quoted: list[Quotation]) -> dict[int, str]:
        """The expressions that a script must print to show these, each with its form."""
        entries, forms = self.session.entries, {}
        for each in quoted:
            prints, last = sum(entries[place].prints for place in each.places), each.places[-1]
            has_one_more = each.source == "log" and each.text.count("\n") == prints and "(" in each.text
            if entries[last].has_a_value and (not prints or has_one_more):
                forms[last] = self.habits.display(each.text)
        return forms

    def showing(
        self, quoted: list[Quotation], failing: Collection[int] = (), is_whole: bool = False
    ) -> Reading:
        session, forms = self.session, self.echoes(quoted)
        wrong = [each for each in quoted if each.stance != "right"]
        places = session.in_order({place for each in quoted for place in each.places})
        script, lines = session.script({each.places[-1] for each in quoted}, forms, failing, is_whole)
        right = [each for each in self.values if each.stance == "right" and {*each.places} & {*places}]
        is_comparable = len(wrong) < 2 or {each.places for each in right} == {each.places for each in wrong}
        pasted = [each for each in right if each.source in ("prompt", "log")]
        signature: dict[str, Any] = {
            "output": _joined(sorted(wrong, key=lambda each: places.index(each.places[-1]))),
            "expected_output": _joined(pasted or right[:1]) if is_comparable else None,
        }
        showing = [place for place in places if place in forms or session.entries[place].prints]
        if len(showing) > 1 and all(each.source == "sentence" for each in quoted) and len(quoted) == 1:
            own = [place for place in showing if session.entries[place].uses & session.imported()]
            showing = own or showing
        only = showing[0] if len(showing) == 1 and all(showing[0] in each.places for each in quoted) else -1
        if only in lines and isinstance(session.entries[only].node, ast.Expr):
            signature["line"] = lines[only]
        if not showing and isinstance(last := session.entries[places[-1]].node, ast.Assign):
            script = _with_variables(script, session, places, last, signature["output"] or "")
        has_pictures = any("![" in each.text or "<img" in each.text for each in session.passages)
        is_said = right or any(each.stance == "wrong" for each in wrong)
        is_taken_back = bool(words.CORRECTION.search(self.contents.prose))
        return Reading(script, signature, needs_control=is_taken_back or (has_pictures and not is_said))


def _joined(quoted: list[Quotation]) -> str | None:
    return shortened("\n".join(each.text for each in quoted))


def _with_variables(
    script: Script, session: Session, places: list[int], last: ast.Assign, got: str
) -> Script:
    """Where it prints nothing: the variables that the quotation names, or else the last one that is set."""
    assigned = {name for place in places for name in session.entries[place].defines}
    named = [
        name for line in got.split("\n") for name in words_in(line)[:1] if name in assigned and "=" in line
    ]
    lines = [f"print('{name} =', {name})" for name in dict.fromkeys(named)]
    lines = lines or [f"print(repr({ast.unparse(last.targets[0])}))"]
    return replace(
        script,
        code=script.code + "".join(f"{line}  {ADDED}\n" for line in lines),
        repairs=[*script.repairs, *(f"Added `{line}`, since the script prints nothing." for line in lines)],
    )
