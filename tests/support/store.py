"""Filling a real store with tiny parts, as a build would."""

import time
from pathlib import Path


def add_part(store, key, files):
    with store.visit() as visit:
        draft = Path(visit.drafts, "files")
        draft.mkdir()
        for name, content in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            if isinstance(content, Path):
                (draft / name).symlink_to(content)
            else:
                (draft / name).write_bytes(content)
        visit("add", visit.drafts, str(draft), f"store/{key}", f"{int(time.time())} - part")


def add_environment(store, identity, keys):
    with store.visit() as visit:
        draft = f"{visit.drafts}/whole"
        visit("link_parts", draft, f"1 {','.join(keys)} new", *(f"store/{key}" for key in keys))
        visit("publish", visit.drafts, draft, f"environments/{identity}")
    store.add(identity)


def has(store, key):
    with store.visit() as visit:
        return not visit("missing", f"store/{key}")
