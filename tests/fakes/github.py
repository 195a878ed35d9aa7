"""A server on loopback that answers as GitHub's REST API does."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        answers = self.server.answers.get(self.path, [(404, {"message": "Not Found"}, {})])
        status, body, headers = answers.pop(0) if len(answers) > 1 else answers[0]
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def issue(body, comments=0):
    post = {"title": 'A "roll"\x1b[2J fails', "body": body, "comments": comments}
    return 200, post | {"id": 1, "created_at": "2022-07-01T10:00:00Z"}, {}


@contextmanager
def github():
    """Its `answers` give each path a list of (status, body, headers), of which the last repeats."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.answers, server.seen, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
