"""Hugging Face's libraries find the models that the host fetched in their cache, and ask no server."""

import os
import re
import sys
from typing import Any

from .stage import StandInContext

# Up to Transformers 3.4, a model's files were NAME/FILE or NAME-FILE in a bucket.
_ADDRESS = r"(?://[^/]+|/models\.huggingface\.co/bert)/%s(?:/resolve/(?:main|%s)/|[/-])([\w./+-]+)$"


def install(stage: StandInContext) -> None:
    fetched, revisions = os.path.join(stage.options["extra"], "models"), stage.options["models"]

    def link(folder: str) -> None:
        """The libraries write beside their models, and the fetched files are read-only."""
        os.mkdir(os.path.join(folder, "hub"))
        for name in os.listdir(fetched):
            os.symlink(os.path.join(fetched, name), os.path.join(folder, "hub", name))

    def declare(name: str) -> None:
        stage.declare("models", "the Hugging Face model `%s` at revision %s" % (name, revisions[name][:12]))

    def look_up(folder_of: Any, **named: str) -> Any:
        if named["repo_id"] in revisions:
            declare(named["repo_id"])
        return folder_of(**named)

    def by_address(from_cache: Any, url: str, *args: Any, **kwargs: Any) -> Any:
        """Before 4.22, Transformers had a cache of its own, by address."""
        for name, revision in revisions.items():
            found = re.search(_ADDRESS % (re.escape(name), revision), url)
            if found:
                home = "models--" + name.replace("/", "--")
                path = os.path.join(fetched, home, "snapshots", revision, found.group(1))
                if os.path.isfile(path):
                    declare(name)
                    return path
        try:
            return from_cache(url, *args, **kwargs)
        except ValueError:  # before 4.4 there is no offline mode, and only a 404 excuses an optional file
            if not any("/%s/resolve/" % name in url for name in revisions):
                raise
            raise sys.modules["requests"].HTTPError("404 Client Error: Not Found for url: " + url) from None

    os.environ.update(HF_HOME=stage.made("huggingface", link), HF_HUB_OFFLINE="1", TRANSFORMERS_OFFLINE="1")
    stage.wrap("huggingface_hub.file_download", "repo_folder_name", look_up)
    for module in ("transformers.file_utils", "transformers.utils.hub"):
        stage.wrap(module, "get_from_cache", by_address)
