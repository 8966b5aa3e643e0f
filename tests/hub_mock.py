"""The part of the Hugging Face Hub that uploads and downloads use, in memory and on the loopback address.

The client libraries read their address when imported, so clients run in processes of their own:

    with MockHub(tmp_path) as hub:
        hub.tebench("data", "publish", folder, "--repo-id", "lab/traffic")
        hub.python("import datasets; print(datasets.load_dataset('lab/traffic', 'demo'))").stdout
        hub.repositories["datasets", "lab/traffic"].files("v1")
"""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "hf_loopback"
_LARGE_FILES = (".parquet", ".safetensors", ".bin", ".png")

# A client that tries to leave this machine fails before it sends anything.
_LOOPBACK_ONLY = """
import sys
def _loopback_only(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise SystemExit(f"a test tried to reach {arguments[0]}")
sys.addaudithook(_loopback_only)
"""
_NO_DATASET_VIEWER = "import datasets; datasets.config.USE_PARQUET_EXPORT = False\n"


class Refusal(Exception):
    """Its arguments are the HTTP status and the Hub's error code."""


@dataclass
class Repository:
    private: bool
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)

    def __post_init__(self):
        self.commit({".gitattributes": b""})

    def commit(self, files):
        self.refs["main"] = hashlib.sha1(os.urandom(16)).hexdigest()
        self.commits[self.refs["main"]] = files
        return self.refs["main"]

    def resolve(self, revision):
        commit = self.refs.get(revision, revision)
        if commit not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return commit

    def files(self, revision="main"):
        """The bytes of each path."""
        return self.commits[self.resolve(revision)]

    @property
    def tags(self):
        return [name for name in self.refs if name != "main"]

    def entries(self, revision):
        files = self.files(revision)
        folders = {path[:end] for path in files for end, letter in enumerate(path) if letter == "/"}
        return [{"type": "directory", "path": path, "oid": "0" * 40} for path in sorted(folders)] + [
            {"type": "file", "path": path, "size": len(content), "oid": _etag(content)}
            for path, content in sorted(files.items())
        ]


class MockHub(ThreadingHTTPServer):
    """`repositories` is keyed by ("datasets" or "models", id). `home` holds the clients' Hub cache."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.large_files = {}, {}
        self.environment = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": f"{home}/hub-home",
            "HF_TOKEN": TOKEN,
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def python(self, code, *arguments, check=True, interpreter=sys.executable, **environment):
        """Run code in a new process that talks to this Hub, and return the `CompletedProcess`."""
        prelude = _LOOPBACK_ONLY + (_NO_DATASET_VIEWER if re.search(r"(import|from) datasets", code) else "")
        done = subprocess.run(
            [interpreter, "-c", prelude + code, *map(str, arguments)],
            env={**os.environ, **self.environment, **environment},
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr
        return done

    def tebench(self, *arguments, **options):
        return self.python("from tebench.cli import main; sys.exit(main())", *arguments, **options)


_REPOSITORY = r"(?P<name>[^/]+/[^/]+?)"
_API = rf"/api/(?P<kind>datasets|models)/{_REPOSITORY}"
_WEB = rf"/(?:(?P<kind>datasets)/)?{_REPOSITORY}"
_REVISION = r"(?P<revision>[^/]+)"
_ROUTES = [
    ("POST", "/api/repos/create", "create"),
    ("POST", "/api/validate-yaml", "accept"),
    ("GET", "/api/whoami-v2", "whoami"),
    ("PUT", r"/large/(?P<oid>\w+)", "store"),
    ("POST", rf"{_API}/preupload/{_REVISION}", "preupload"),
    ("POST", rf"{_API}/commit/{_REVISION}", "commit"),
    ("POST", rf"{_API}/tag/{_REVISION}", "tag"),
    ("POST", rf"{_API}/paths-info/{_REVISION}", "paths_info"),
    ("GET", rf"{_API}/refs", "refs"),
    ("GET", rf"{_API}/tree/{_REVISION}(?:/(?P<path>.*))?", "tree"),
    ("GET", rf"{_API}(?:/revision/{_REVISION})?", "info"),
    ("POST", rf"{_WEB}\.git/info/lfs/objects/batch", "batch"),
    ("GET", rf"{_WEB}/resolve/{_REVISION}/(?P<path>.+)", "download"),
]


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        address = urlsplit(self.path)
        self.query = parse_qs(address.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.status, self.reply_headers = 200, {}
        try:
            reply = self.route(address.path)
        except Refusal as refusal:
            self.status, code = refusal.args
            self.reply_headers |= {"X-Error-Code": code, "X-Error-Message": code}
            reply = {"error": code, "url": self.server.url + "/" + getattr(self, "address", "")}
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(self.status)
        for name, value in {**self.reply_headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def log_message(self, *_):
        pass

    @property
    def signed_in(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def route(self, path):
        for method, pattern, action in _ROUTES:
            if method == self.command.replace("HEAD", "GET") and (match := re.fullmatch(pattern, path)):
                parts = {key: unquote(value) for key, value in match.groupdict().items() if value}
                if action in ("create", "whoami", "commit", "tag") and not self.signed_in:
                    raise Refusal(401, "Unauthorized")
                if "name" in parts:
                    self.name = parts.pop("name")
                    self.repository = self.server.repositories.get((parts.pop("kind", "models"), self.name))
                    if not self.repository or (self.repository.private and not self.signed_in):
                        raise Refusal(404, "RepoNotFound")
                return getattr(self, action)(**parts)
        raise Refusal(404, "NoSuchRoute")

    def accept(self):
        return {}

    def whoami(self):
        return {"name": "lab", "orgs": [], "auth": {"accessToken": {"role": "write"}}}

    def create(self):
        wish = json.loads(self.body)
        kind, name = f"{wish.get('type', 'model')}s", f"{wish['organization'] or 'lab'}/{wish['name']}"
        self.address = f"{kind}/{name}".removeprefix("models/")
        if (kind, name) in self.server.repositories:
            raise Refusal(409, "RepoExists")
        self.server.repositories[kind, name] = Repository(private=wish.get("visibility") == "private")
        return {"url": f"{self.server.url}/{self.address}"}

    def info(self, revision="main"):
        return {
            "id": self.name,
            "sha": self.repository.resolve(revision),
            "private": self.repository.private,
            "siblings": [{"rfilename": path} for path in self.repository.files(revision)],
        }

    def refs(self):
        refs = [
            {"name": name, "ref": f"refs/{'heads' if name == 'main' else 'tags'}/{name}", "targetCommit": sha}
            for name, sha in self.repository.refs.items()
        ]
        return {"branches": refs[:1], "tags": refs[1:], "converts": []}

    def tag(self, revision):
        name = json.loads(self.body)["tag"]
        if name in self.repository.refs:
            raise Refusal(409, "TagExists")
        self.repository.refs[name] = self.repository.resolve(revision)
        return {}

    def preupload(self, revision):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(_LARGE_FILES) else "regular" for path in paths}
        return {"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]}

    def batch(self):
        objects = json.loads(self.body)["objects"]
        for item in objects:
            item["actions"] = {"upload": {"href": f"{self.server.url}/large/{item['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def store(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise Refusal(400, "WrongChecksum")
        self.server.large_files[oid] = self.body
        return {}

    def commit(self, revision):
        files = dict(self.repository.files(revision))
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        sha = self.repository.commit(files)
        return {"commitUrl": f"{self.server.url}/{self.name}/commit/{sha}", "commitOid": sha}

    def paths_info(self, revision):
        wanted = parse_qs(self.body.decode()).get("paths", [])
        return [entry for entry in self.repository.entries(revision) if entry["path"] in wanted]

    def tree(self, revision, path=""):
        prefix = f"{path.rstrip('/')}/" if path else ""
        deep = self.query.get("recursive", ["false"])[0].lower() == "true"
        below = [entry for entry in self.repository.entries(revision) if entry["path"].startswith(prefix)]
        if not below:
            raise Refusal(404, "EntryNotFound")
        return [entry for entry in below if deep or "/" not in entry["path"].removeprefix(prefix)]

    def download(self, revision, path):
        self.reply_headers["X-Repo-Commit"] = self.repository.resolve(revision)
        content = self.repository.files(revision).get(path)
        if content is None:
            raise Refusal(404, "EntryNotFound")
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start = int(span[1])
            part = content[start : int(span[2]) + 1 if span[2] else None]
            self.status = 206
            self.reply_headers["Content-Range"] = f"bytes {start}-{start + len(part) - 1}/{len(content)}"
            return part
        self.reply_headers["ETag"] = f'"{_etag(content)}"'
        return content


def _etag(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
