"""A fake of the few documented GitHub endpoints that reprokit calls, at an Enterprise server's paths."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "not-a-real-token"
ISSUE_URL = "https://github.com/owner/project/issues/7"
ISSUE = "/api/v3/repos/owner/project/issues/7"


class FakeGitHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.api = f"{self.origin}/api/v3"
        self.login = "maintainer"
        self.graphql = True
        self.issue = {"title": "A leak", "body": "", "user": {"login": "reporter"}}
        self.comments = []
        self.requests = []
        self.interruptions = {}
        """By method, the (status, body, headers) to answer with before behaving again."""

    def comment(self, login, body):
        number = len(self.comments) + 1
        url = f"{ISSUE_URL}#issuecomment-{number}"
        self.comments.append({"id": number, "user": {"login": login}, "body": body, "html_url": url})
        return self.comments[-1]

    def answer(self, method, target, authorization, sent):
        url = urlsplit(target)
        self.requests.append((method, url.path))
        if self.interruptions.get(method):
            return self.interruptions[method].pop(0)
        if authorization != f"Bearer {TOKEN}" and (authorization or method != "GET"):
            return 401, {"message": "Bad credentials"}, {}
        refusal = 403, {"message": "Resource not accessible by integration"}, {}
        if url.path == "/api/v3/user":
            return refusal if self.login.endswith("[bot]") else (200, {"login": self.login}, {})
        if url.path == "/api/graphql":
            return (200, {"data": {"viewer": {"login": self.login}}}, {}) if self.graphql else refusal
        if (method, url.path) == ("GET", ISSUE):
            return 200, self.issue, {}
        if (method, url.path) == ("GET", f"{ISSUE}/comments"):
            query = {name: int(values[0]) for name, values in parse_qs(url.query).items()}
            size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
            link = f'<{self.origin}{url.path}?per_page={size}&page={page + 1}>; rel="next"'
            headers = {"Link": link} if page * size < len(self.comments) else {}
            return 200, self.comments[(page - 1) * size : page * size], headers
        if (method, url.path) == ("POST", f"{ISSUE}/comments"):
            return 201, self.comment(self.login, sent["body"]), {}
        if method == "PATCH" and url.path.startswith(ISSUE.replace("/7", "/comments/")):
            # As on GitHub, write access is enough to edit anybody's comment.
            comment = self.comments[int(url.path.rpartition("/")[2]) - 1]
            comment["body"] = sent["body"]
            return 200, comment, {}
        return 404, {"message": "Not Found"}, {}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, document, headers = self.server.answer(
            self.command, self.path, self.headers["Authorization"], sent
        )
        body = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass
