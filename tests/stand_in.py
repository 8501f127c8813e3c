"""A stand-in on 127.0.0.1 for the Hugging Face Hub and for plain file downloads."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_standin"


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}  # id: {"private": bool, "files": {name: bytes}}
        self.downloads = {}  # path: bytes
        self.refuse_commits = False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if path in self.server.downloads:
            return self.reply(self.server.downloads[path])
        if path == "/api/whoami-v2":
            known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
            return self.reply({"name": "me"}, 200 if known else 401)
        match = re.fullmatch(r"(?:/api)?(?:/models|/datasets)?/([^/]+/[^/]+)(?:/(\w+)/[^/]+/?(.*))?", path)
        if not match or match[1] not in self.server.repos:
            return self.reply({"error": "no such repository"}, 404, {"X-Error-Code": "RepoNotFound"})
        repo, action, name = self.server.repos[match[1]], match[2], match[3]
        files = repo["files"]
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        if action == "resolve" and name in files:
            return self.reply(
                files[name], 200, {"ETag": hashlib.sha1(files[name]).hexdigest(), "X-Repo-Commit": commit}
            )
        if action == "resolve" or name:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if action == "tree":
            return self.reply([{"type": "file", "path": n, "size": len(d), "oid": commit} for n, d in files.items()])
        siblings = [{"rfilename": name} for name in files]
        return self.reply({"id": match[1], "private": repo["private"], "sha": commit, "siblings": siblings})

    do_HEAD = do_GET

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/repos/create":
            wanted = json.loads(body)
            name = f"{wanted['organization']}/{wanted['name']}"
            private = bool(wanted.get("private")) or wanted.get("visibility") == "private"
            self.server.repos.setdefault(name, {"private": private, "files": {}})
            return self.reply({"url": f"{self.server.url}/{name}"})
        if "/preupload/" in self.path:
            files = json.loads(body)["files"]
            return self.reply(
                {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]}
            )
        if match := re.match(r"/api/models/(.+)/commit/", self.path):
            if self.server.refuse_commits:
                return self.reply({"error": "out of storage"}, 403)
            for entry in map(json.loads, body.splitlines()):
                if entry["key"] == "file":
                    self.server.repos[match[1]]["files"][entry["value"]["path"]] = base64.b64decode(
                        entry["value"]["content"]
                    )
                elif entry["key"] == "deletedFile":
                    del self.server.repos[match[1]]["files"][entry["value"]["path"]]
            return self.reply({"commitUrl": f"{self.server.url}/{match[1]}/commit/{'0' * 40}", "commitOid": "0" * 40})
        return self.reply([] if "paths-info" in self.path else {})
