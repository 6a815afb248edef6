"""A chat-completions server on loopback that gives prepared answers, since no capable model can be had in a test."""

import http.server
import json
import threading

KEY = "sk-stand-in-4f9a1c7e2b"
SILENT = object()


def draft(program, bug, words="adding gives the wrong sum", packages="widget"):
    return (
        f"<words>{words}</words>\n<packages>{packages}</packages>\n"
        f"<program>\n{program}\n</program>\n<bug>{bug}</bug>"
    )


class StandIn(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = []
        """In turn, and the last one for ever: a text, a status with its message, a raw body, or SILENT."""
        self.requests = []
        self.ended = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that gave up waiting is no error here."""

    @property
    def last_said(self):
        return self.requests[-1]["messages"][-1]["content"]


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        server, status = self.server, 200
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        answer = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
        if self.headers["Authorization"] != f"Bearer {KEY}":
            answer = 401, f"Incorrect key: {self.headers['Authorization']}"
        if answer is SILENT:
            server.ended.wait()
            return
        if isinstance(answer, tuple):
            status, answer = answer[0], json.dumps({"error": {"message": answer[1]}}).encode()
        elif isinstance(answer, str):
            choice = {
                "index": 0,
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": answer},
            }
            usage = {"prompt_tokens": 700, "completion_tokens": 50, "total_tokens": 750}
            answer = json.dumps({"choices": [choice], "usage": usage}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass
