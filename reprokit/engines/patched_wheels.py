"""The wheel of a pure-Python project, made from that of another commit with no build.

It is done only where the first build did nothing but copy files, and the two differ only in what a build copies or
ignores. In any doubt the caller builds.
"""

import base64
import hashlib
import os
import re
import zipfile
from pathlib import Path, PurePosixPath

from reprokit.cases.sources import VERSION_FILE, unpack
from reprokit.environments import network

Files = dict[str, bytes]

_LAYOUTS = ("", "src/", "lib/")
_IGNORED = re.compile(
    r"(\.\w+|tests?|testing|docs?|examples?|benchmarks?|changelog[\w.]*)/.+|[^/]+\.(md|rst)"
)
_SETS_THE_VERSION = re.compile(
    rb"(?im)^\w*(?:version|major|minor|micro|patch|release)\w*\s*[:=](?:.*\n[ )].*)*.*"
)


def patched_wheel(wheel: Path, built_from: Path, archive: Path) -> Path | None:
    """The wheel that `archive` would give, if `wheel` tells that."""
    if not wheel.name.endswith("-none-any.whl") or {built_from.suffix, archive.suffix} != {".gz"}:
        return None
    with zipfile.ZipFile(wheel) as built:
        members = {each.filename: built.read(each) for each in built.infolist() if not each.is_dir()}
        modes = {each.filename: each.external_attr for each in built.infolist()}
    name, version, tags = wheel.name.split("-", 2)
    about = {
        path.partition("/")[2]: members.pop(path)
        for path in [*members]
        if re.match(r"[^/]+\.dist-info/", path)
    }
    then, now = ({each.name: each.content for each in unpack(path)} for path in (built_from, archive))
    if then.get(VERSION_FILE) == version.encode() and VERSION_FILE in now:
        then.pop(VERSION_FILE)
        version = now.pop(VERSION_FILE).decode()
        about["METADATA"] = re.sub(
            rb"(?m)^Version: .*", f"Version: {version}".encode(), about["METADATA"], count=1
        )
    if not re.fullmatch(r"[\w.!+]+", version) or not (files := _copied(members, then, now)):
        return None
    folder = f"{name}-{version}.dist-info"
    files |= {f"{folder}/{path}": content for path, content in about.items() if path != "RECORD"}
    rows = [f'"{path}",sha256={_digest(content)},{len(content)}\n' for path, content in files.items()]
    files[f"{folder}/RECORD"] = f"{''.join(rows)}{folder}/RECORD,,\n".encode()
    with network.draft() as draft:
        with zipfile.ZipFile(draft, "w") as patched:
            for path, content in files.items():
                member = zipfile.ZipInfo(path)
                member.external_attr = modes.get(path, 0o644 << 16)
                patched.writestr(member, content)
        return network.store(draft, f"{name}-{version}-{tags}", os.replace)


def _copied(members: Files, then: Files, now: Files) -> Files | None:
    """What a build of `now` would copy, where that of `then` copied `members`."""
    roots = (root for root in _LAYOUTS if all(then.get(root + path) == members[path] for path in members))
    if (root := next(roots, None)) is None:
        return None
    packages = {PurePosixPath(root + path).parent for path in members if "/" in path}
    tops = {(root + path).partition("/")[0] for path in members}
    files = dict(members)
    for name in sorted(name for name in {*then, *now} if then.get(name) != now.get(name)):
        path, member = PurePosixPath(name), name.removeprefix(root)
        if path.parts[0] not in tops and _IGNORED.fullmatch(name):
            continue
        is_copied = name.startswith(root) and member in members if name in then else path.parent in packages
        is_read_by_the_build = path.stem != "__init__" and path.stem.encode() in now.get("setup.py", b"")
        before, after = (_SETS_THE_VERSION.findall(each.get(name, b"")) for each in (then, now))
        if path.suffix != ".py" or not is_copied or is_read_by_the_build or before != after:
            return None
        if name in now:
            files[member] = now[name]
        elif path.stem == "__init__":
            return None
        else:
            del files[member]
    return files


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
