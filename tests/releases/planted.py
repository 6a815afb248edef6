"""A package with a planted bug in some of its releases, for the loopback index."""

from tests.support.index import wheel

SCRIPT = "import widget\n\nwidget.main()\n"
FINE = "def main():\n    pass\n"
ABORTS = "import os\n\ndef main():\n    os.abort()\n"
RAISES = "def main():\n    raise AttributeError('no such thing yet')\n"

LOOP = "import time\nimport widget\n\nfor step in range(150):\n    widget.main()\n    time.sleep(0.01)\n"


def leaks(kibibytes):
    return f"kept = []\n\ndef main():\n    kept.append(b'x' * {kibibytes} * 1024)\n"


def publish(index, releases, name="widget"):
    """Releases a day apart. Each is its code, or its code and a table of `day`, `tag`, `requires` or `yanked`."""
    for number, (version, about) in enumerate(releases.items(), 1):
        code, fields = (about, {}) if isinstance(about, str) else (about[0], dict(about[1]))
        day, tag = fields.pop("day", f"2024-05-{number:02}"), fields.pop("tag", "py3-none-any")
        index.add(day, wheel(name, version, fields.pop("requires", ()), code, tag), **fields)
