"""A site in a GitHub repository. A release is one commit, made by compare-and-swap.

The swap alone stops only lost updates. It is the marker in the log, read at the very commit that
we build on, that makes the write safe to repeat.
"""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime
from functools import cached_property
from hashlib import sha256
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Struct

from postonce.articles.urls import clean
from postonce.clock import MINUTE
from postonce.compose.model import Style
from postonce.model.outcomes import (
    Confirmed,
    DayFull,
    Gone,
    Missing,
    NeedsPerson,
    NothingWritten,
    NotYet,
    Outcome,
    Payload,
    PermanentlyRejected,
    Problem,
    Published,
    Receipt,
    Recovery,
    Repeatable,
    SearchResult,
    Shown,
    Unauthorized,
    Unavailable,
    Unknown,
    Verdict,
)
from postonce.platforms.base import Account, Editing, Job, Platform, Removal, Sent
from postonce.platforms.common.markup import escape_markdown
from postonce.platforms.common.matching import AccountPost
from postonce.platforms.credentials import Credential
from postonce.platforms.github import hugo
from postonce.platforms.github.files import (
    Entry,
    Log,
    LoggedPage,
    first_link,
    marker_for,
    standing_entry,
    with_entry,
    with_entry_replaced,
    without_entry,
)
from postonce.platforms.github.repository import MOVED, RETRY_SECONDS, Repository
from postonce.platforms.github.settings import GitHubDestination
from postonce.platforms.github.templates import fill, fill_plain, kind_of

MAX_BODY_BYTES = 500_000
LONGEST_SLUG = 80
LAG_SECONDS = 2 * MINUTE
"""How long a read of the branch may still miss a commit."""


class Release(Struct, frozen=True, kw_only=True):
    """The payload: a page and its entries. The files that they go into are read for every send."""

    branch: str
    log: str
    marker: str
    path: str
    url: str
    title: str
    page: str
    entries: tuple[Entry, ...]


class Revision(Struct, frozen=True, kw_only=True):
    """The payload of an edit: a page, and the entries that list it."""

    page: str
    over: str
    """The SHA-256 of the page that it replaces. Any other page is left alone."""
    entries: tuple[tuple[Entry, Entry], ...]
    """Each as it was, and as it is to be."""


class GitHub(Platform[GitHubDestination]):
    """Publishes pages to one repository."""

    title = "GitHub"
    settings = GitHubDestination
    set_before_connecting = (("account", '"owner/repository"'),)
    settings_to_fill_in = (
        'account = "owner/repository"',
        'page = "posts/{slug}.html"',
        'url = "https://example.com/posts/{slug}.html"',
    )
    steps = (
        "Open https://github.com/settings/personal-access-tokens/new?name=postonce&contents=write"
        " which fills in the one permission, Contents: read and write.",
        "Choose the repository's owner, an expiry, and under Only select repositories the site's.",
        "Press Generate token, and copy it.",
    )
    asks_for = (
        Credential(
            "token",
            "A fine-grained token with Contents: read and write on the site's repository,"
            " from https://github.com/settings/personal-access-tokens",
        ),
    )
    repeats = False

    _branch: str

    @classmethod
    def style(cls, destination: GitHubDestination) -> Style:
        return Style(
            template="{body}",
            max_bytes=MAX_BODY_BYTES,
            escape=escape_markdown,
            links_images=1,
            creates_page=True,
        )

    @classmethod
    def recovery(cls, destination: GitHubDestination) -> Recovery:
        return Repeatable()

    def identify(self) -> Account:
        if not self.destination.account:
            raise Unauthorized('A token names no repository; first set account = "owner/name"')
        about, expires_at = self._repository.about()
        if about.archived or (about.permissions and not about.permissions.push):
            raise Unauthorized(f"The token may not write to {about.full_name}")
        self._branch = self.destination.branch or about.default_branch
        return Account(
            id=about.full_name.lower(),
            name=about.full_name,
            expires_at=expires_at,
            expiry_advice="Regenerate the token on GitHub and connect again.",
        )

    def where_to_look(self) -> str:
        server = self.destination.server
        site = server.rstrip("/").removesuffix("/api/v3") if server else "https://github.com"
        branch = self.destination.branch or "HEAD"
        return f"{site}/{self.destination.account_id}/blob/{branch}/{self.destination.log}"

    def find_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        _, log = self._head_and_log(self._branch, self.destination.log)
        page_url = fill_plain(self.destination.url, self._path_fields(job, _slug(job)))
        if logged := _own_entry(log, job):
            return [_receipt(logged, page_url, self._branch, self.destination.log)]
        title = _letters(job.draft.title)
        urls = []
        for line in log.by_others():
            if not title or title not in _letters(line):
                continue
            post = AccountPost(receipt=Receipt(id=""), text=line)
            # Last year's "Weekly notes" had this title and this address too.
            recent = (log.day_of(line) or date.max) >= self._day(max(since, 0))
            if recent and post.links_to(page_url):
                urls.append(page_url)
            elif job.article.url and post.links_to(job.article.url):
                urls.append(first_link(line) or page_url)
        return [Receipt(id=url, url=url) for url in dict.fromkeys(urls)]

    def prepare(self, job: Job) -> None:
        """Choose the slug, since two articles may well share a title, and see if Hugo builds it."""
        head, log = self._head_and_log(self._branch, self.destination.log)
        root, content, _ = f"/{self.destination.page}".partition("/content/")
        if content and kind_of(self.destination.page) == "markdown":
            signs = (self._repository.read(f"{root}/{name}"[1:], head) for name in hugo.SIGNS)
            job.saved["hugo"] = "yes" if any(each is not None for each in signs) else ""
        slug = _slug(job)
        taken = log.has_page(fill_plain(self.destination.page, self._path_fields(job, slug)))
        job.saved["slug"] = f"{slug}-{marker_for(job.key)[:6]}" if taken else slug

    def build(self, job: Job) -> Payload:
        # The marker is the write's identity and comes from the key, so `job.earlier` adds nothing.
        return _as_payload(self._release(job))

    def send(self, job: Job, payload: Payload) -> Outcome:
        release = msgspec.convert(payload, Release)
        page = LoggedPage(release.marker, release.path, release.url)
        try:
            head, log = self._head_and_log(release.branch, release.log)
            if logged := log.entry(release.marker):
                return Published(_release_receipt(logged, release))
            self._check_day(log)
            if log.has_page(release.path):
                raise NotYet(f"Another article has just taken {release.path}")
            if self._repository.read(release.path, head) is not None:
                raise NeedsPerson(
                    f"{release.path} exists already, and is not this article's page."
                    " Move it, or give the article another id or URL"
                )
            files: dict[str, bytes | None] = {}
            for entry in release.entries:
                content = files.get(entry.file) or self._repository.read(entry.file, head)
                files[entry.file] = with_entry(content, entry)
            files[release.path] = release.page.encode()
            files[release.log] = log.with_page(self._today(), release.title, page)
        except Problem as problem:
            return NothingWritten(problem)

        def done(commit: str) -> Outcome:
            receipt = _release_receipt(page, release, commit=commit)
            return Published(msgspec.structs.replace(receipt, at=self.services.clock.now()))

        # No title here: in a message it could mention people, close issues or skip the deploy.
        headline = f"Publish {release.path}"
        outcome = self._repository.commit(release.branch, head, headline, files, done)
        return self._outcome_after_conflict(release, head) if outcome is MOVED else outcome

    def find_sent(self, job: Job, sent: Sent) -> SearchResult:
        release = msgspec.convert(sent.payload, Release)
        log = self._head_and_log(release.branch, release.log)[1]
        if logged := log.entry(release.marker):
            return SearchResult((_release_receipt(logged, release),))
        # Once another article has this path, the swap can never put ours there.
        return SearchResult(impossible=log.has_page(release.path))

    def verify(self, job: Job, receipt: Receipt) -> Verdict:
        if path := receipt.ref.get("path"):
            head, log = self._head_and_log(receipt.ref["branch"], receipt.ref["log"])
            self._logged_page(job, receipt, log)
            if self._repository.read(path, head) is None:
                return Missing(f"{path} is not on the branch {receipt.ref['branch']}")
        if receipt.url and not self.services.page_is_live(receipt.url):
            raise NotYet(f"Committed, but {receipt.url} is not live yet")
        return Confirmed(receipt)

    def receipt_at(self, job: Job, url: str) -> Receipt | None:
        start = clean(self.destination.url.partition("{")[0])
        on_the_site = clean(url).startswith(start) and clean(url) != start
        return Receipt(id=url, url=url) if on_the_site else None

    @classmethod
    def editing(cls, destination: GitHubDestination) -> Editing:
        return "by default"

    def words_in(self, payload: Payload) -> str:
        return str(payload["page"]).replace("\r\n", "\n")

    def read_post(self, job: Job, receipt: Receipt) -> Shown | Missing:
        if not (path := receipt.ref.get("path")):
            raise PermanentlyRejected(f"the file behind {receipt.url} is not known")
        head, log = self._head_and_log(receipt.ref["branch"], receipt.ref["log"])
        logged = self._logged_page(job, receipt, log)
        if (page := self._repository.read(path, head)) is None:
            return Missing(f"{path} is not on the branch {receipt.ref['branch']}")
        words = self.words_in({"page": page.decode(errors="replace")})
        day = logged and log.day_published(logged)
        return Shown(words, (sha256(page).hexdigest(), day, self._entries_in(receipt, head)))

    def build_edit(self, job: Job, receipt: Receipt, shown: Shown | None) -> Payload:
        """The page keeps its path, its address and its date, whatever the settings say now."""
        assert shown is not None
        over, day, olds = shown.data
        fields = self._path_fields(job, job.saved.get("slug") or _slug(job), day)
        release = self._release_at(job, receipt.ref["path"], receipt.id, fields)
        news = {(each.file, each.after, each.before): each for each in release.entries}
        entries = tuple((old, news.get((old.file, old.after, old.before), old)) for old in olds)
        return _as_payload(Revision(page=release.page, over=over, entries=entries))

    def send_edit(self, job: Job, receipt: Receipt, payload: Payload) -> Outcome:
        revision, path, branch = (
            msgspec.convert(payload, Revision),
            receipt.ref["path"],
            receipt.ref["branch"],
        )
        files: dict[str, bytes | None] = {}
        try:
            head = self._repository.head(branch)
            if (page := self._repository.read(path, head)) is None:
                raise Gone(f"{path} has been removed")
            if page != revision.page.encode():
                if sha256(page).hexdigest() != revision.over:
                    raise NotYet(f"{path} has just been changed")
                files[path] = revision.page.encode()
            for old, new in (pair for pair in revision.entries if pair[0] != pair[1]):
                content = files.get(old.file) or self._repository.read(old.file, head)
                if content and standing_entry(content, old, new) is old:
                    files[old.file] = with_entry_replaced(content, old, new)
        except Problem as problem:
            return NothingWritten(problem)
        if not files:
            return Published(receipt)
        headline = f"Correct {path}"
        return self._repository.commit(branch, head, headline, files, lambda _: Published(receipt))

    def receipt_after_edit(self, receipt: Receipt, payload: Payload) -> Receipt:
        """The entries are kept as they now stand, for the next edit or a removal to find.

        The page may stay the same, and so not tell whether the edit landed. Both texts are kept.
        """
        pairs = msgspec.convert(payload, Revision).entries
        ref = {name: value for name, value in receipt.ref.items() if name != "replaced"}
        if pairs:
            ref["entries"] = msgspec.json.encode([new for _, new in pairs]).decode()
        if any(old != new for old, new in pairs):
            ref["replaced"] = msgspec.json.encode([old for old, _ in pairs]).decode()
        return msgspec.structs.replace(receipt, ref=ref)

    @classmethod
    def removal(cls, destination: GitHubDestination) -> Removal:
        return Removal("sure", "Its two commits, and its lines in the log, stay in the repository")

    def retract(self, job: Job, receipt: Receipt) -> None:
        branch = receipt.ref.get("branch", self._branch)
        log_path = receipt.ref.get("log", self.destination.log)
        head, log = self._head_and_log(branch, log_path)
        logged = self._logged_page(job, receipt, log)
        path = logged.path if logged else receipt.ref.get("path")
        # A branch that lags shows no page either, so only the log can say that it has gone.
        if not path or not logged:
            raise PermanentlyRejected(
                f"The log does not show {receipt.url} as ours; remove it by hand"
            )
        if self._repository.read(path, head) is None:
            return
        files = {path: None, log_path: log.with_removal(self._today(), path)}
        for entry in self._entries_of(job, receipt, head):
            content = files.get(entry.file) or self._repository.read(entry.file, head)
            if content and (edited := without_entry(content, entry)) is not None:
                files[entry.file] = edited
        match self._repository.commit(
            branch, head, f"Remove {path}", files, lambda commit: Published(receipt)
        ):
            case NothingWritten(problem):
                raise problem
            case Unknown(reason):
                raise Unavailable(reason)

    @cached_property
    def _repository(self) -> Repository:
        site = self.destination
        return Repository(self.http, site.server, site.account_id, self.credentials["token"])

    def _head_and_log(self, branch: str, log: str) -> tuple[str, Log]:
        head = self._repository.head(branch)
        return head, Log(self._repository.read(log, head), self.services.zone)

    def _logged_page(self, job: Job, receipt: Receipt, log: Log) -> LoggedPage | None:
        """Find the receipt's page in the log by its marker. A rebase would change a commit's id."""
        logged, now = _own_entry(log, job), self.services.clock.now()
        if not logged and now < (receipt.at or 0) + LAG_SECONDS:
            raise NotYet("The branch does not show the commit yet", retry_at=now + RETRY_SECONDS)
        return logged if logged and logged.url in (receipt.url, None) else None

    def _outcome_after_conflict(self, release: Release, parent: str) -> Outcome:
        """Find out whether our commit landed, after GitHub said that the branch had moved.

        Only one child of `parent` can become the head, so a later head tells whose it was.
        """
        retry_at = self.services.clock.now() + RETRY_SECONDS
        try:
            head, log = self._head_and_log(release.branch, release.log)
        except Problem:
            return Unknown(MOVED.reason, retry_at)
        if logged := log.entry(release.marker):
            return Published(_release_receipt(logged, release))
        if head == parent:
            return Unknown(MOVED.reason, retry_at)
        return NothingWritten(NotYet("Someone else's commit came first", retry_at=retry_at))

    def _check_day(self, log: Log) -> None:
        """Raise `DayFull` if the log already has `per_day` lines for today."""
        cap = self.destination.per_day
        if cap and (count := log.entries_on(self._today())) >= cap:
            raise DayFull(f"The log has {count} for {self._today()} already, and per_day is {cap}")

    def _release(self, job: Job) -> Release:
        site = self.destination
        path_fields = self._path_fields(job, job.saved.get("slug") or _slug(job))
        path, url = fill_plain(site.page, path_fields), fill_plain(site.url, path_fields)
        if path in (site.log, *(entry.file for entry in site.insert)):
            raise PermanentlyRejected(
                f"The page would be {path}; give the article another id or URL"
            )
        return self._release_at(job, path, url, path_fields)

    def _release_at(self, job: Job, path: str, url: str, path_fields: dict[str, str]) -> Release:
        site = self.destination
        values = path_fields | {
            "url": url,
            "link": job.article.url or url,
            "image": (site.images and job.article.safe_image) or "",
            "title": job.draft.title,
            "summary": job.draft.summary,
            "tags": ", ".join(job.draft.tags),
        }
        return Release(
            branch=self._branch,
            log=site.log,
            marker=marker_for(job.key),
            path=path,
            url=url,
            title=job.draft.title,
            page=fill(
                site.page_layout,
                kind_of(path),
                values | {"content": job.text},
                for_hugo=bool(job.saved.get("hugo")),
            ),
            entries=tuple(
                Entry(
                    file=entry.file,
                    text=fill(entry.text.strip("\r\n"), kind_of(entry.file), values),
                    after=entry.after.strip(),
                    before=entry.before.strip(),
                )
                for entry in site.insert
            ),
        )

    def _entries_in(self, receipt: Receipt, head: str) -> tuple[Entry, ...]:
        """Return the receipt's entries, each with the text that its file has at this commit."""
        news, olds = (
            msgspec.json.decode(receipt.ref.get(name, "[]"), type=tuple[Entry, ...])
            for name in ("entries", "replaced")
        )
        return tuple(
            standing_entry(self._repository.read(new.file, head) or b"", old, new)
            if old != new
            else new
            for old, new in zip(olds or news, news, strict=True)
        )

    def _entries_of(self, job: Job, receipt: Receipt, head: str) -> tuple[Entry, ...]:
        """Return the entries that were inserted for a page, in order to remove them."""
        if "entries" in receipt.ref:
            return self._entries_in(receipt, head)
        release = self._release(job)
        return release.entries if release.url == receipt.url else ()

    def _path_fields(self, job: Job, slug: str, published: date | None = None) -> dict[str, str]:
        """Return the values for the placeholders in a page's path and URL."""
        # The date as its author wrote it, but not ahead of today: generators hide future pages.
        written = job.article.date.date() if job.article.date else date.max
        day = min(written, published or self._today()).isoformat()
        return {"slug": slug, "date": day, "year": day[:4], "month": day[5:7], "day": day[8:]}

    def _today(self) -> date:
        return self._day(self.services.clock.now())

    def _day(self, at: float) -> date:
        return datetime.fromtimestamp(at, self.services.zone).date()


def _as_payload(content: Release | Revision) -> Payload:
    return msgspec.json.decode(msgspec.json.encode(content), type=dict)


def _own_entry(log: Log, job: Job) -> LoggedPage | None:
    """Return the job's page in the log, perhaps made under the repository's earlier name."""
    entries = (log.entry(marker_for(key)) for key in (job.key, *job.former_keys))
    return next(filter(None, entries), None)


def _slug(job: Job) -> str:
    """Make a slug of only `a-z`, digits and hyphens, so that no article can steer the path."""
    path = unquote(urlsplit(job.article.url or "").path)
    last = re.sub(r"(?:/index)?\.[a-z]{2,5}$", "", path).rstrip("/").rpartition("/")[2]
    for name in (last, job.article.id or "", job.draft.title):
        plain = unicodedata.normalize("NFKD", name.casefold())
        plain = re.sub("['’\u0300-\u036f]", "", plain)
        if slug := re.sub("[^a-z0-9]+", "-", plain).strip("-")[:LONGEST_SLUG].rstrip("-"):
            return slug
    return marker_for(job.key)[:12]


def _letters(text: str) -> str:
    """Reduce a title to its letters and digits, which stay the same however it was escaped."""
    return re.sub(r"&#?\w+;|[\W_]", "", text).casefold()


def _receipt(page: LoggedPage, url: str, branch: str, log: str, **more: str) -> Receipt:
    url = page.url or url
    return Receipt(id=url, url=url, ref={"path": page.path, "branch": branch, "log": log} | more)


def _release_receipt(page: LoggedPage, release: Release, **more: str) -> Receipt:
    if page.path == release.path:
        more["entries"] = msgspec.json.encode(release.entries).decode()
    return _receipt(page, release.url, release.branch, release.log, **more)


PLATFORM = GitHub
