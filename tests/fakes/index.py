"""A package index on loopback: PyPI's JSON under /simple, and PyTorch's HTML under /whl."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

from fakes.wheels import torch_wheel


class Index:
    def __init__(self):
        self.projects = {}  # a page's path -> {file name: upload date}
        self.files = {}
        self.requests = []
        self.faults = []  # for the next downloads: a status, "half", "corrupt" or a callable
        self.login = None  # "user:password"
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url, self.pytorch = f"{self.root}/simple", f"{self.root}/whl"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def add(self, wheel, date="2023-01-01", folder=None):
        """`folder` puts it on PyTorch's index: "cpu", "cu118", "test/cpu", "nightly/cpu"."""
        filename, body = wheel
        name = filename.partition("-")[0].replace("_", "-").lower()
        page = f"/whl/{folder}/{name}/" if folder else f"/simple/{name}/"
        self.projects.setdefault(page, {})[filename] = date
        self.files[page + filename] = body

    def add_torch(self, version, code="", files=None, date="2023-01-01", folder=None, **options):
        self.add(torch_wheel(version, code, files, **options), date, folder)

    @property
    def downloads(self):
        """The wheels that bugmatrix itself fetched. uv, which only reads metadata, is left out."""
        return [
            path.rpartition("/")[2]
            for who, path in self.requests
            if who == "GET" and path in self.files
        ]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        index, path = self.server.index, unquote(self.path)
        from_uv = self.headers.get("User-Agent", "").startswith("uv/")
        index.requests.append(("uv" if from_uv else self.command, path))
        login = index.login and "Basic " + base64.b64encode(index.login.encode()).decode()
        if login and self.headers.get("Authorization") != login:
            self._send(401, b"")
        elif path in index.files:
            faulty = index.faults and not from_uv and self.command == "GET"
            self._file(index.files[path], index.faults.pop(0) if faulty else None)
        elif path in index.projects:
            self._project(index, path)
        elif below := {
            page[len(path) :].partition("/")[0] for page in index.projects if page.startswith(path)
        }:
            self._send(200, "".join(f'<a href="{name}/">{name}</a>' for name in below).encode())
        else:
            self._send(403 if path.startswith("/whl") and not from_uv else 404, b"")

    do_HEAD = do_GET

    def _project(self, index, path):
        files = [
            {
                "filename": name,
                "url": index.root + quote(path + name),
                "hashes": {"sha256": hashlib.sha256(index.files[path + name]).hexdigest()},
                "size": len(index.files[path + name]),
                "upload-time": f"{date}T12:00:00Z",
            }
            for name, date in index.projects[path].items()
        ]
        if path.startswith("/whl"):
            links = (
                f'<a href="{f["url"]}#sha256={f["hashes"]["sha256"]}">{f["filename"]}</a>'
                for f in files
            )
            self._send(200, "\n".join(links).encode())
        else:
            page = {"meta": {"api-version": "1.1"}, "name": path.split("/")[2], "files": files}
            self._send(200, json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")

    def _file(self, body, fault):
        if callable(fault):
            fault()
        if isinstance(fault, int):
            self._send(fault, b"")
        elif fault == "half":
            self._send(200, body, sent=len(body) // 2)
        elif rest := re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", "")):
            self._send(206, body[int(rest[1]) :])
        else:
            self._send(200, body[::-1] if fault == "corrupt" else body, "application/zip")

    def _send(self, status, body, kind="text/html", sent=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])
