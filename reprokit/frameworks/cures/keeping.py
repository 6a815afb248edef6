"""Cures for a variable that keeps more and more: a metric, a function's cache or a plain container."""

import ast
from collections.abc import Iterator, Sequence

from reprokit.frameworks.editing import Loop, Source
from reprokit.frameworks.keeping import Files, KeeperNote, cache_of, last_name, mentions
from reprokit.frameworks.remedies import Remedy, edited
from reprokit.names import Function, filled
from reprokit.text import listed

_UPDATES, _READS = ("update", "update_state"), ("compute", "result")


def cures(keepers: Sequence[KeeperNote], files: Files, room: float) -> Iterator[Remedy]:
    """`room` is how many times its `bytes` each may still keep. One change bounds all that share a file."""
    yield from _reset(keepers[0], files)
    if not (source := Source.at(files, keepers[0].line)):
        return
    by_line = {each.line: each for each in keepers if each.line and each.line.startswith(f"{source.file}:")}
    hows = [
        _bound(source, kept, int(line.rpartition(":")[2]), room)
        for line, kept in by_line.items()
        if Source.at(files, line)
    ]
    yield from edited("bound", f"{listed([how for how in hows if how])}, if you need no more", source)


def _bound(source: Source, kept: KeeperNote, line: int, room: float) -> str | None:
    fitting = room * kept.bytes / kept.item_bytes if kept.item_bytes else 1
    most = next((each for each in (100, 10) if each <= fitting), 1)
    for statement in source.around(line):
        if decorator := cache_of(statement, kept):
            cache = source.text(decorator).partition("(")[0]
            cache = cache if cache.endswith("lru_cache") else f"{source.module('functools')}.lru_cache"
            source.replace(decorator, f"{cache}(maxsize={most})")
            return f"give the cache of `{kept.path}` `maxsize={most}`"
        if (collection := filled(statement)) and last_name(collection) == kept.names[-1] and kept.container:
            name = source.text(collection)
            drops = {"set": "pop()", "deque": "popleft()", "dict": f"pop(next(iter({name})))"}
            # An item of a dict is one of the lists in it.
            is_item = isinstance(collection, ast.Subscript) and not isinstance(collection.slice, ast.Constant)
            if kept.container in drops and not is_item:
                source.insert_after(
                    statement, f"while len({name}) > {most}:\n    {name}.{drops[kept.container]}"
                )
            else:
                source.insert_after(statement, f"del {name}[:-{most}]")
            return f"keep at most {most} of the items of `{name}`"
    return None


def _reset(kept: KeeperNote, files: Files) -> Iterator[Remedy]:
    """After the metric is read, if that happens again and again. Else before each update, which leaves one batch."""
    for update in filter(None, (Source.at(files, line) for line in kept.lines if kept.reset)):
        for metric in (each.func for each in update.calls()):
            if isinstance(metric, ast.Attribute) and metric.attr in _UPDATES:
                metric = metric.value
            elif last_name(metric) not in kept.names:
                continue
            if name := last_name(metric):
                yield from _reset_once_read(kept, files, name)
                reset = f"{update.text(metric)}.{kept.reset}()"
                update.insert_before(update.statement, reset)
                how = f"call `{reset}` before each update, if you need only the last batch"
                yield from edited("reset-each-step", how, update)
                return


def _reset_once_read(kept: KeeperNote, files: Files, name: str) -> Iterator[Remedy]:
    for source, node in mentions(files, name):
        match node:
            case ast.Call(ast.Attribute(read, method)) if method in _READS and last_name(read) == name:
                statement, *around = source.around(node.lineno)
                if any(isinstance(each, Loop | Function) for each in around):
                    reset = f"{source.text(read)}.{kept.reset}()"
                    source.insert_after(statement, reset)
                    how = f"call `{reset}` once it is read at `{source.file}:{node.lineno}`"
                    yield from edited("reset", how, source)
                    return
