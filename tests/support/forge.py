"""A bare remote, a person who pushes to it, and a mock of GitHub's API for the real gh."""

import json
import os
import re
import shutil
import socketserver
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.support.project import Project

TOKEN = "q7Zk2-mock-R9xWv4Lp8Tn3"
SERVER = "https://github.localhost"
ADDRESS = f"{SERVER}/acme/shop"
FORK = f"{SERVER}/pat/shop"
_RECORD_OPTIONS = f"""#!{sys.executable} -IS
import json, os
count = int(os.environ.get("GIT_PUSH_OPTION_COUNT", 0))
options = [os.environ[f"GIT_PUSH_OPTION_{{n}}"] for n in range(count)]
if options:
    with open("options.jsonl", "a") as file:
        print(json.dumps(options), file=file)
    print(open("answer").read())
"""


class Origin(Project):
    """The remote of `project`, which knows it by ADDRESS."""

    @classmethod
    def of(cls, project):
        origin = cls.create(project.outside / "shop.git", "--bare")
        origin.git("config", "receive.advertisePushOptions", "true")
        origin.write(
            {
                "hooks/post-receive": _RECORD_OPTIONS,
                "answer": f"View it:\n  {ADDRESS}/-/merge_requests/1\n",
            }
        )
        (origin.root / "hooks/post-receive").chmod(0o755)
        project.git("config", "--global", f"url.file://{origin.root}.insteadOf", f"{ADDRESS}.git")
        project.git("remote", "add", "origin", f"{ADDRESS}.git")
        project.git("push", "-q", "origin", "main")
        return origin

    def fork_for(self, project):
        """Forks this repository as pat/shop, which becomes the project's origin."""
        fork = Origin(self.outside / "fork.git")
        shutil.copytree(self.root, fork.root)
        project.git("config", "--global", f"url.file://{fork.root}.insteadOf", f"{FORK}.git")
        project.git("remote", "set-url", "origin", f"{FORK}.git")
        return fork

    def refs(self):
        return self.git("for-each-ref")

    def tip(self, branch):
        return self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def options(self):
        """The options of the last push that had any, without their `merge_request.`."""
        last = json.loads(self.read("options.jsonl").splitlines()[-1])
        return dict(option.removeprefix("merge_request.").partition("=")[::2] for option in last)

    def clone(self, *flags):
        clone = Project(Path(tempfile.mkdtemp(dir=self.outside)).resolve())
        clone.git("clone", "-q", *flags, f"{ADDRESS}.git", ".")
        return clone

    def as_a_runner_clones_it(self):
        clone = self.clone("--depth=1")
        clone.git("checkout", "-q", "--detach")
        return clone

    def person(self, branch, files, *commands):
        """Somebody writes files on a branch, commits them or runs `commands`, and pushes."""
        clone = self.clone("--branch", branch)
        clone.write(files)
        clone.git("add", "-A")
        for command in commands or ["commit -m Mine"]:
            clone.git("-c", "user.name=Pat", "-c", "user.email=pat@example.com", *command.split())
        clone.git("push", "-qf", "origin", branch)
        return self.tip(branch)


class Hub:
    """GitHub's side of the pull requests, and a record of each write to them."""

    def __init__(self, origin):
        self.origin = origin
        self.pulls = []
        self.writes = []
        self.refusal = None
        self.fork = None  # pat/shop, once there is one

    def add(self, repositoryId="acme", **fields):
        """Opens a pull request. A repository's id is the name of its owner."""
        url = f"{SERVER}/{repositoryId}/shop/pull/{len(self.pulls) + 1}"
        owner, _, branch = fields.pop("headRefName").rpartition(":")
        source = {
            "headRefName": branch,
            "headRepositoryOwner": {"login": owner or repositoryId},
            "isCrossRepository": bool(owner),
        }
        self.pulls.append(
            {"id": url, "url": url, "state": "OPEN", "in": repositoryId} | source | fields
        )
        return self.pulls[-1]

    def end(self, state):
        self.pulls[-1] |= {"state": state, "headRefOid": self._tip(self.pulls[-1])}

    def answer(self, method, path, sent):
        if method == "PATCH" and "/shop/pulls/" in path:
            self.writes.append("update")
            pull = self.pulls[int(path.rpartition("/")[2]) - 1]
            assert f"/repos/{pull['in']}/" in path
            pull.update(sent)
            return {}
        if found := re.search(r"/shop/(?:issues|pulls)/(\d+)/(labels|requested_reviewers)$", path):
            self.writes.append(found[2])
            self.pulls[int(found[1]) - 1].setdefault("added", {}).update(sent)
            return {}
        query, variables = sent["query"], sent["variables"]
        if "createPullRequest" in query:
            if self.refusal:
                return {"errors": [{"message": self.refusal}]}
            pull = self.add(**variables["input"])
            assert self._tip(pull)
            self.writes.append("create")
            return {"data": {"createPullRequest": {"pullRequest": pull}}}
        owner = variables["owner"]
        assert (variables.get("repo") or variables["name"]) == "shop"
        assert owner == "acme" or (owner == "pat" and self.fork)
        if "pullRequests(" in query:
            return {"data": {"repository": {"pullRequests": self._list(variables)}}}
        parent = self._repository("acme") if owner == "pat" else None
        return {"data": {"repository": self._repository(owner) | {"parent": parent}}}

    def _repository(self, owner):
        return {
            "id": owner,
            "name": "shop",
            "owner": {"login": owner},
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
        }

    def _tip(self, pull):
        source = self.fork if pull["headRepositoryOwner"]["login"] == "pat" else self.origin
        return source.tip(pull["headRefName"])

    def _list(self, variables):
        head = variables.get("headBranch") or variables["headRefName"]
        states = variables.get("state") or ["OPEN"]
        pulls = [
            pull
            for pull in reversed(self.pulls)
            if (pull["in"], pull["headRefName"]) == (variables["owner"], head)
            and pull["state"] in states
        ]
        nodes = [
            {"number": self.pulls.index(pull) + 1, "headRefOid": self._tip(pull)} | pull
            for pull in pulls
        ]
        return {"totalCount": len(nodes), "nodes": nodes, "pageInfo": {"hasNextPage": False}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = self.headers["Content-Length"]
        sent = json.loads(
            self.rfile.read(int(length)) if length else b"".join(iter(self._chunk, b""))
        )
        allowed = TOKEN in self.headers.get("Authorization", "")
        answer = (
            self.server.hub.answer(self.command, self.path, sent)
            if allowed
            else {"message": "Bad credentials"}
        )
        self.send_response(200 if allowed else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_PATCH = do_POST

    def _chunk(self):
        return self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]

    def log_message(self, *_):
        pass


@contextmanager
def serving(hub):
    """gh's settings in this HOME send every request to `hub`, whatever its host."""
    # pytest's folders are too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        server = socketserver.UnixStreamServer(f"{folder}/hub", _Handler)
        server.hub = hub
        settings = f"version: 1\nhttp_unix_socket: {folder}/hub\ntelemetry: disabled\n"
        Project(Path(os.environ["HOME"])).write({".config/gh/config.yml": settings})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with server:
            try:
                yield hub
            finally:
                server.shutdown()
