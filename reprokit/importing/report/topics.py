"""Reports that are about something other than a program's behaviour."""

import re

from reprokit.importing.report.fields import labelled

_FORM_FIELD = re.compile(r"issue type", re.IGNORECASE)
_TOPICS = {
    "documentation": (
        r"^documentation",
        r"^\W*(?:docs?|documentation)\s*[:\]]|\btypos?\b|\b(?:broken|dead) links?\b|\bdocstrings?\b"
        r"|\b(?:docs|documentation|readme|tutorial)\b.{0,40}\b(?:wrong|outdated|missing|unclear|incorrect|mislead)"
        r"|\b(?:in|update|improve) the (?:docs|documentation|readme)\b",
        r"tag:doc_template|url\(s\) with the issue|the doc issue|location of the documentation",
    ),
    "a new feature": (
        r"^feature request",
        r"^\W*(?:enh|feat(?:ure)?(?: request)?|rfc|proposal)\s*[:\]]|\bfeature request\b",
        r"tag:feature_template|the feature, motivation and pitch",
    ),
    "a mobile or embedded device": (
        r"^mobile",
        r"\b(?:android|ios|iphone|ipad|arduino|esp32|cocoapods?|gradle|xcode|flutter|react.native)\b",
        r"(?m)^\s*(?:import (?:android|org\.\w+\.lite)\.|E/AndroidRuntime|implementation ['\"(])",
    ),
    "installing or building": (
        r"^build|^install",
        r"^\W*(?:bld|build|install\w*)\s*[:\]]|\b(?:pip3?|conda|npm) install|\b(?:bazel|cmake|meson)\b|from source"
        r"|\b(?:can(?:no|')?t|unable to|fail\w* to|could ?n.t|error (?:while|when|on|during)) "
        r"(?:install|(?:build|compil)\w*+(?! (?:an?|the|my|model)\b))"
        r"|\b(?:install(?:ation|ing)?|build|compilation) (?:\w+ )?(?:fail|error|issue|problem)"
        r"|no matching distribution|\bwheels? for\b",
        r"tag:build_template|no matching distribution found|failed building wheel|build did not complete successfully",
    ),
}
"""For each topic: the answer to a form's "Issue type", words of the title, and marks in the text."""


def other_topic(title: str, text: str) -> str | None:
    """What the report is about, as in "It is about documentation". None if nothing says that it is not a bug."""
    answers = "\n".join(value for _, value in labelled(text.split("\n")[:400], _FORM_FIELD))
    for place, part in enumerate((answers, title, text)):
        for topic, patterns in _TOPICS.items():
            if re.search(patterns[place], part, re.IGNORECASE):
                return topic
    return None
