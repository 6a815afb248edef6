"""A real package index on loopback, with tiny packages made on the spot."""

import hashlib
import http.server
import io
import json
import tarfile
import threading
import zipfile


def wheel(name, version, requires=(), code="", tag="py3-none-any"):
    """A wheel's file name and bytes."""
    info, buffer = f"{name}-{version}.dist-info", io.BytesIO()
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{name}.py": f"VERSION = {version!r}\n{code}",
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {need}\n" for need in requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return f"{name}-{version}-{tag}.whl", buffer.getvalue()


def source(name, version, files):
    """A source package's file name and bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, text in {
            "PKG-INFO": f"Metadata-Version: 1.1\nName: {name}\nVersion: {version}\n",
            **files,
        }.items():
            entry = tarfile.TarInfo(f"{name}-{version}/{path}")
            entry.size, entry.mtime = len(text.encode()), 1_600_000_000
            archive.addfile(entry, io.BytesIO(text.encode()))
    return f"{name}-{version}.tar.gz", buffer.getvalue()


class Index(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        # Listings are remembered by address, and a port can come round again.
        self.url = f"http://127.0.0.1:{self.server_port}/{id(self):x}-{threading.get_native_id()}/simple"
        self.pages, self.files = {}, {}
        self.html_only = False
        self.fail_with = None
        self.answering = threading.Event()
        self.answering.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that gave up waiting is no error here."""

    def add(self, day, package, **fields):
        filename, content = package
        self.files[filename] = content
        entry = {"filename": filename, "url": f"/files/{filename}", "upload-time": f"{day}T12:00:00Z"}
        entry["hashes"] = {"sha256": hashlib.sha256(content).hexdigest()}
        entry |= {key.replace("_", "-"): value for key, value in fields.items()}
        self.pages.setdefault(filename.partition("-")[0].replace("_", "-"), []).append(entry)


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server, self.path.rstrip("/").rpartition("/")[2]
        index.answering.wait(30)
        if index.fail_with or name not in index.pages | index.files:
            self.send_error(index.fail_with or 404)
            return
        if name in index.files:
            kind, body = "application/octet-stream", index.files[name]
        elif index.html_only:
            links = (
                f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}">x</a>'
                for file in index.pages[name]
            )
            kind, body = "text/html", "".join(links).encode()
        else:
            kind, body = (
                "application/vnd.pypi.simple.v1+json",
                json.dumps({"files": index.pages[name]}).encode(),
            )
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
