"""Whose script to take: the report's, or one from a comment."""

from dataclasses import replace

from reprokit.importing.code.lines import without_comments, words_in
from reprokit.importing.code.repairs import complete
from reprokit.importing.code.syntax import imports
from reprokit.importing.report.scanner import passages_of
from reprokit.importing.report.script import Script, choose_script
from reprokit.importing.report.thread import Discussion, Post
from reprokit.importing.report.words import offers_a_cure
from reprokit.importing.rules.gaps import find_gaps, listing
from reprokit.text import printable


def find_script(thread: Discussion) -> tuple[Script | None, Post | None]:
    """The report's own script. A comment's takes its place only if that one runs and the report's cannot."""
    first = choose_script(passages_of(thread, thread.report))
    if first and _is_whole(first):
        return first, thread.report
    for post in sorted(thread.posts[1:100], key=lambda post: not thread.is_reporters(post)):
        own = thread.is_reporters(post)
        # Beside a reporter's code, someone else's is most likely the cure.
        script = choose_script(passages_of(thread, post)) if own or not first else None
        if not script or (not own and _offers_a_cure(post, script)):
            continue
        whole = imports(script.code, script.javascript) and _is_whole(script)
        if whole or (own and not first):
            author = "the reporter" if own else f"{listing([post.author or 'someone'])}, not by the reporter"
            script.guesses.insert(0, f"The script is from a comment by {printable(author)}.")
            return script, post
    return first, thread.report if first else None


def _offers_a_cure(post: Post, script: Script) -> bool:
    """Whether the words around a script, or its comments, say that it is free of the bug."""
    code = set(map(str.strip, without_comments(script.code, script.javascript).split("\n")))
    words = " ".join(line for line in post.text.split("\n") if line.strip() not in code)
    return offers_a_cure(words) or "try" in words_in(words.lower())


def _is_whole(script: Script) -> bool:
    return not find_gaps(replace(script, code=complete(script.code, script.javascript)[0]), None)
