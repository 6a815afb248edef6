"""A fake of the few documented GitHub endpoints that reprokit calls, at an Enterprise server's paths."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "not-a-real-token"
ISSUE_URL = "https://github.com/owner/project/issues/7"
REPOSITORY_URL = "https://github.com/owner/project"
ISSUES = "/api/v3/repos/owner/project/issues"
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
        self.listed = {}
        """The repository's open issues and pull requests, by number, each with its comments."""
        self.old_path = None
        """The path from which the issue was transferred."""
        self.old_comments = 404, {"message": "Not Found"}, {}
        self.requests = []
        self.interruptions = {}
        """By method, the (status, body, headers) to answer with before behaving again."""

    def comment(self, login, body):
        number = len(self.comments) + 1
        url = f"{ISSUE_URL}#issuecomment-{number}"
        self.comments.append({"id": number, "user": {"login": login}, "body": body, "html_url": url})
        return self.comments[-1]

    def add(self, number, title, body, comments=(), **fields):
        day = "2024-05-20T10:00:00Z"
        issue = {"number": number, "title": title, "body": body, "user": {"login": "reporter"}, "labels": []}
        issue |= {"created_at": day, "updated_at": day, "comments": len(comments)}
        issue |= {"url": f"{self.origin}{ISSUES}/{number}", "html_url": f"{REPOSITORY_URL}/issues/{number}"}
        posts = [{"user": {"login": login}, "body": text, "created_at": day} for login, text in comments]
        self.listed[number] = issue | fields, posts

    def page(self, url, items):
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.origin}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, items[(page - 1) * size : page * size], {"Link": link} if page * size < len(items) else {}

    def open_issues(self, url):
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        wanted = set(filter(None, query.get("labels", "").lower().split(",")))
        return [
            issue
            for _, (issue, _) in sorted(self.listed.items(), reverse=True)
            if wanted <= {label["name"].lower() for label in issue["labels"]}
            and issue["updated_at"] >= query.get("since", "")
        ]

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
        if url.path == self.old_path:
            return 301, {"message": "Moved Permanently"}, {"Location": f"{self.origin}{ISSUE}"}
        if url.path == f"{self.old_path}/comments":
            return self.old_comments
        if (method, url.path) == ("GET", ISSUE):
            return 200, self.issue | {"comments_url": f"{self.origin}{ISSUE}/comments"}, {}
        if (method, url.path) == ("GET", ISSUES):
            return self.page(url, self.open_issues(url))
        if (asked := re.fullmatch(rf"{ISSUES}/(\d+)/comments", url.path)) and int(asked[1]) in self.listed:
            return self.page(url, self.listed[int(asked[1])][1])
        if (method, url.path) == ("GET", f"{ISSUE}/comments"):
            return self.page(url, self.comments)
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
