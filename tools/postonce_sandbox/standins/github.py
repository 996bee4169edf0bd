"""GitHub's contents API and `createCommitOnBranch`, and the host that deploys the site."""

import binascii
import json
import re
from base64 import b64decode, encodebytes
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar

import httpx
from dulwich.objects import Blob, Commit

from postonce_sandbox.standins.base import Post, StandIn, Surroundings
from postonce_sandbox.standins.git import Changes, Git

INLINE_BYTES = 2**20
_ROUTE = re.compile(r"/repos/([^/]+/[^/]+)(?:/(git/ref/heads|git/blobs|contents)/(.+))?")
_FIELD = re.compile(r"\{(slug|date|year|month|day)\}")
_SHAPES = {"slug": "[^/]+", "date": r"\d{4}-\d\d-\d\d", "year": r"\d{4}"}


@dataclass
class Site:
    git: Git = field(default_factory=Git)
    pages: dict[str, str] = field(default_factory=dict)
    """For each template of a page's path, that of its public URL."""

    def url_of(self, path: str) -> str | None:
        for page, url in self.pages.items():
            pieces = _FIELD.split(page)
            pattern = "".join(
                f"({_SHAPES.get(piece, r'\d\d')})" if i % 2 else re.escape(piece)
                for i, piece in enumerate(pieces)
            )
            if found := re.fullmatch(pattern, path):
                return _filled(url, dict(zip(pieces[1::2], found.groups(), strict=True)))
        return None


class GitHub(StandIn):
    """A post is a commit that writes a new page, or one that it also logs. Any other is an edit."""

    hosts = ("api.github.com",)
    example: ClassVar[Mapping[str, Any]] = {
        "account": "ada/site",
        "page": "posts/{slug}.html",
        "url": "https://ada.example/posts/{slug}.html",
        "insert": [
            {
                "file": "index.html",
                "after": "<!-- posts -->",
                "text": '<li><a href="{url}">{title}</a></li>',
            },
            {
                "file": "sitemap.xml",
                "before": "</urlset>",
                "text": "<url><loc>{url}</loc><lastmod>{date}</lastmod></url>",
            },
        ],
    }
    other_account = "grace/site"
    pages_lists = False

    def __init__(self, surroundings: Surroundings) -> None:
        super().__init__(surroundings)
        self.sites: dict[str, Site] = {}
        self.deploy_seconds = 0.0
        """How long after its commit a page is live."""
        self.expiry_is_now = False
        """For fine-grained tokens the expiry header has held the time of the request."""
        self.token_expiry: float | None = None
        self.before_commit: list[Callable[[], object]] = []
        """Each runs once, between a client's reads and its commit: the place for a rival."""
        self._tokens: dict[str, str] = {}
        self._issued = 0

    def enrol(self, settings: Mapping[str, Any]) -> dict[str, str]:
        name = _name(settings["account"])
        site = self.sites.setdefault(name, Site())
        if "page" in settings:
            site.pages[settings["page"]] = settings["url"]
        for branch in dict.fromkeys(("main", settings.get("branch") or "main")):
            self._seed(site.git, branch, settings)
        self._issued += 1
        token = f"github_pat_sandbox{self._issued:020}"
        self._tokens[token] = name
        return {"token": token}

    def revoke(self, account: str) -> None:
        self._tokens = {t: name for t, name in self._tokens.items() if name != _name(account)}

    def push(
        self, account: str, changes: Changes, *, branch: str = "main", message: str = "By hand"
    ) -> str:
        """Commits and deploys. A test calls it to play a person."""
        name, now = _name(account), self.clock.now()
        site = self.sites[name]
        commit = site.git.commit(changes, branch=branch, message=message, at=now)
        edited = self._edited(name, changes)
        for path, content in changes.items():
            if not (url := site.url_of(path)):
                continue
            if content is not None and path in edited:
                self.revise(edited[path], content.decode(errors="replace"))
            elif content is None:
                self.surroundings.deploy_page(url, None)
                for post in self.posts:
                    post.removed |= post.account == name and post.id == url
            else:
                self.surroundings.deploy_page(url, now + self.deploy_seconds)
                self.add(
                    id=url,
                    account=name,
                    text=content.decode(errors="replace"),
                    url=url,
                    by_person=message == "By hand",
                    data={"path": path, "branch": branch, "commit": commit, "files": list(changes)},
                )
        return commit

    def handle(self, request: httpx.Request) -> httpx.Response:
        if "User-Agent" not in request.headers:
            return httpx.Response(403, text="Request forbidden by administrative rules.")
        allowed = self._tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if not allowed or self.clock.now() >= (self.token_expiry or float("inf")):
            return _error(401, "Bad credentials")
        if (request.method, request.url.path) == ("POST", "/graphql"):
            return self._create_commit(allowed, json.loads(request.content)["variables"]["input"])
        route = _ROUTE.fullmatch(request.url.path)
        # A private repository that the token may not see looks like none.
        if request.method != "GET" or not route or route[1].lower() != allowed:
            return _error(404, "Not Found")
        git = self.sites[allowed].git
        match route[2]:
            case None:
                return self._about(allowed)
            case "git/ref/heads" if route[3] in git.heads:
                return httpx.Response(200, json={"object": {"sha": self._seen(git, route[3])}})
            case "contents":
                return self._contents(git, route[3], request.url.params.get("ref", "main"))
            case "git/blobs" if isinstance(blob := git.object(route[3]), Blob):
                if "raw" in request.headers.get("Accept", ""):
                    return httpx.Response(200, content=blob.data)
                return httpx.Response(200, json=_encoded(blob))
        return _error(404, "Not Found")

    def publishes(self, request: httpx.Request) -> bool:
        if request.url.path != "/graphql":
            return False
        changes = json.loads(request.content)["variables"]["input"]["fileChanges"]
        return not (changes.get("deletions") or self.edits(request))

    def edits(self, request: httpx.Request) -> bool:
        if request.url.path != "/graphql":
            return False
        given = json.loads(request.content)["variables"]["input"]
        added = given["fileChanges"].get("additions", [])
        # A commit that adds or removes a page also writes the log.
        logs = any(b"<!-- postonce:" in b64decode(each["contents"]) for each in added)
        return bool(added) and not logs

    def edit_by_hand(self, post: Post, words: str) -> None:
        page = {post.data["path"]: f"{post.text}\n{words}\n".encode()}
        self.push(post.account, page, branch=post.data["branch"])

    def _edited(self, name: str, changes: Changes) -> dict[str, Post]:
        """Return the standing pages that a commit changes, by path."""
        if any(b"<!-- postonce:" in (content or b"") for content in changes.values()):
            return {}
        standing = (post for post in self.posts if post.account == name and not post.removed)
        return {post.data["path"]: post for post in standing if post.data["path"] in changes}

    def lists(self, request: httpx.Request) -> bool:
        return request.method == "GET" and "/contents/" in request.url.path

    def rejection(self, request: httpx.Request) -> httpx.Response:
        return _error(422, "Validation Failed")

    def throttle(self, request: httpx.Request, seconds: float) -> httpx.Response:
        response = _error(403, "You have exceeded a secondary rate limit.")
        response.headers["Retry-After"] = str(int(seconds))
        return response

    def plant(self, settings: Mapping[str, Any], *, title: str, url: str) -> Post:
        name, branch = _name(settings["account"]), settings.get("branch") or "main"
        today = datetime.fromtimestamp(self.clock.now(), UTC).date().isoformat()
        naming = {"slug": f"by-hand-{len(self.posts)}", "date": today}
        log = settings.get("log", "LOG.md")
        line = f"| {today} | {title} | {_filled(settings['url'], naming)} | from {url} |\n"
        changes = {
            _filled(settings["page"], naming): f"{title}\n\n{url}\n".encode(),
            log: (self.sites[name].git.read(log, branch) or b"") + line.encode(),
        }
        self.push(name, changes, branch=branch)
        return self.posts[-1]

    def remove(self, post: Post) -> None:
        if not post.removed:
            self.push(post.account, {post.data["path"]: None}, branch=post.data["branch"])

    def _seed(self, git: Git, branch: str, settings: Mapping[str, Any]) -> None:
        """Adds what the settings take for granted: the files, and the anchors in them."""
        files: dict[str, bytes] = {} if branch in git.heads else {"README.md": b"# A site\n"}

        def current(path: str) -> bytes:
            return files.get(path) or (branch in git.heads and git.read(path, branch)) or b""

        if not current(log := settings.get("log", "LOG.md")):
            files[log] = b"# Log\n\n"
        for entry in settings.get("insert", ()):
            anchor = (entry.get("after") or entry["before"]).encode()
            if anchor not in (content := current(entry["file"])):
                opening = b"<urlset>\n" if anchor == b"</urlset>" else b""
                files[entry["file"]] = content + opening + anchor + b"\n"
        if files:
            git.commit(files, branch=branch, message="Set up the site", at=0)

    def _seen(self, git: Git, branch: str) -> str:
        """A read by name lags. Whatever is addressed by id does not."""
        horizon = self.clock.now() - self.lag_seconds
        return next(sha for since, sha in reversed(git.heads[branch]) if since <= horizon)

    def _about(self, name: str) -> httpx.Response:
        about = {"full_name": name, "default_branch": "main", "permissions": {"push": True}}
        response = httpx.Response(200, json=about)
        if ends := self.clock.now() if self.expiry_is_now else self.token_expiry:
            expiry = f"{datetime.fromtimestamp(ends, UTC):%Y-%m-%d %H:%M:%S} UTC"
            response.headers["github-authentication-token-expiration"] = expiry
        return response

    def _contents(self, git: Git, path: str, ref: str) -> httpx.Response:
        commit = self._seen(git, ref) if ref in git.heads else ref
        if not isinstance(git.object(commit), Commit):
            return _error(404, f"No commit found for the ref {ref}")
        found = git.lookup(path, commit)
        if found is None:
            return _error(404, "Not Found")
        if not isinstance(found, Blob):
            return httpx.Response(200, json=[])
        file = {"type": "file", "path": path} | _encoded(found)
        if len(found.data) > INLINE_BYTES:
            file |= {"encoding": "none", "content": ""}
        return httpx.Response(200, json=file)

    def _create_commit(self, allowed: str, given: Mapping[str, Any]) -> httpx.Response:
        if self.before_commit:
            self.before_commit.pop(0)()
        git, branch = self.sites[allowed].git, given["branch"]["branchName"]
        if given["branch"]["repositoryNameWithOwner"].lower() != allowed or branch not in git.heads:
            return _failure("NOT_FOUND", "Could not resolve to a Ref")
        if (expected := given["expectedHeadOid"]) != git.head(branch):
            return _failure(
                "STALE_DATA", f'Expected branch to point to "{expected}" but it did not.'
            )
        additions = given["fileChanges"].get("additions", [])
        deletions = [item["path"] for item in given["fileChanges"].get("deletions", [])]
        try:
            written = {a["path"]: b64decode(a["contents"], validate=True) for a in additions}
        except binascii.Error:
            return _failure("UNPROCESSABLE", "Invalid Base64")
        changes = {**written, **dict.fromkeys(deletions)}
        if len(changes) < len(additions) + len(deletions):
            return _failure("UNPROCESSABLE", "Paths must be unique")
        if any({"", ".", "..", ".git"} & set(path.split("/")) for path in changes):
            return _failure("UNPROCESSABLE", "A path is malformed")
        if any(git.read(path, branch) is None for path in deletions):
            return _failure(
                "UNPROCESSABLE", "A path was requested for deletion which does not exist"
            )
        oid = self.push(allowed, changes, branch=branch, message=given["message"]["headline"])
        return httpx.Response(
            200, json={"data": {"createCommitOnBranch": {"commit": {"oid": oid}}}}
        )


def _name(account: str) -> str:
    return "/".join(re.split("[/:]", account.strip(" /").lower().removesuffix(".git"))[-2:])


def _filled(template: str, known: Mapping[str, str]) -> str:
    day = known.get("date") or "-".join(known.get(part, "") for part in ("year", "month", "day"))
    values = {"date": day, **dict(zip(("year", "month", "day"), day.split("-"), strict=True))}
    return _FIELD.sub(lambda name: {**values, **known}[name[1]], template)


def _encoded(blob: Blob) -> dict[str, str]:
    content = encodebytes(blob.data).decode()
    return {"sha": blob.id.decode(), "encoding": "base64", "content": content}


def _error(status: int, message: str) -> httpx.Response:
    return httpx.Response(status, json={"message": message, "status": str(status)})


def _failure(kind: str, message: str) -> httpx.Response:
    errors = [{"type": kind, "path": ["createCommitOnBranch"], "message": message}]
    return httpx.Response(200, json={"data": {"createCommitOnBranch": None}, "errors": errors})


STAND_IN = GitHub
