"""Writing a report or a chart where the user asked for it."""

from pathlib import Path

from reprokit import paths, progress
from reprokit.errors import DiskError
from reprokit.outputs import Outputs


def save(path: Path, content: bytes, flag: str) -> None:
    place = path.resolve()
    try:
        if path.is_relative_to("/dev") or (path.exists() and not path.is_file()):
            path.write_bytes(content)
        elif (written := Outputs(paths.cache("") / "written").write(place, content)) != place:
            progress.warn(f"{path} is kept, since it is not as reprokit wrote it. The new one is {written}.")
            return
    except OSError as error:
        raise DiskError(f"Could not write {path}: {error.strerror}.", f"Give {flag} another place.") from None
    progress.say(f"Wrote {path}")
