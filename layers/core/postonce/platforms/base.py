"""The interface between delivery and a platform. A platform knows its API, and not the ledger."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Literal
from zoneinfo import ZoneInfo

from postonce.articles.model import Article, Picture
from postonce.clock import Clock
from postonce.compose import attachments
from postonce.compose.model import Draft, Image, Style
from postonce.model.destination import Destination
from postonce.model.outcomes import (
    Missing,
    Outcome,
    Payload,
    PermanentlyRejected,
    Receipt,
    Recovery,
    SearchResult,
    Shown,
    Unverifiable,
    Verdict,
)
from postonce.model.reasons import Reason
from postonce.net.sockets import OpenSocket
from postonce.platforms.connecting import Person, ask
from postonce.platforms.credentials import Credential, Credentials
from postonce.platforms.http import Http
from postonce.storage.stores import BlobStore


@dataclass(frozen=True, kw_only=True)
class Services:
    """Everything outside itself that a platform may use. Tests and the sandbox replace it."""

    clock: Clock
    zone: ZoneInfo
    stack: str
    http: Http
    credentials: Credentials
    open_socket: OpenSocket
    aws_client: Callable[..., Any]
    """`boto3.client`, under the function's own role."""
    page_is_live: Callable[[str], bool]
    host_image: Callable[[Image], str]
    """Put an image where a platform can download it for an hour, and return its URL."""
    blobs: BlobStore | None = None
    """For `PostIndex` alone. Without it, an index lasts as long as the platform object."""


@dataclass(frozen=True, kw_only=True)
class Account:
    """The account that a platform's credentials belong to."""

    id: str
    """The stable id, spelled as in `Destination.account_id`."""
    name: str = ""
    expires_at: float | None = None
    """When the credentials, or the API version, stop working unless a person acts."""
    expiry_advice: str = ""
    warning: str = ""
    """Something for the owner to put right, which does not stop a post."""


type Rights = Mapping[str, Literal["posting", "removing"]]
"""A platform's names for some rights, such as scopes, and what each is needed for."""


type Editing = Literal["never", "on request", "by default"]
"""Whether posts follow their source's edits: they cannot, with `update = true`, or unless it is
false. Only a copy of the whole article, which can be read back, does so by default."""


@dataclass(frozen=True)
class Removal:
    """How far `retract` takes a post back."""

    kind: Literal["sure", "requested", "none"]
    remains: str = ""
    """What is left afterwards, as a sentence."""
    right: str = ""
    """The scope that removing needs, if posting does without it."""


@dataclass(frozen=True, kw_only=True)
class SetupStep:
    """Something that the owner has yet to do, outside postonce."""

    text: str
    command: str = ""
    required: bool = True
    """Whether something fails until it is done."""

    def __str__(self) -> str:
        return f"{self.text}:\n    {self.command}" if self.command else f"{self.text}."


@dataclass(frozen=True, kw_only=True)
class Job:
    """What a platform is asked to post: one part of one effect, with its article and its text."""

    key: str
    former_keys: tuple[str, ...] = ()
    """The keys that the effect may have had before its account was renamed."""
    repost: int = 0
    """Its number, if it is a repost. A whole-article copy is one only after a retraction."""
    target: str
    """The account or recipient in the key."""
    article_id: str
    article: Article
    dated: datetime | None
    """The article's date at first sight. Unlike `article.date`, no edit changes it."""
    archive: bool = False
    """It is one of an archive's articles, and so no news to subscribers."""
    draft: Draft
    part: int = 0
    receipts: tuple[Receipt, ...] = ()
    """The receipts of the parts before this one."""
    images: tuple[Image, ...] = ()
    """The images to attach. Present for `prepare`, `build` and the first `send` of part 0."""
    live_at: float | None = None
    """When to make it public, if the destination reserves ahead."""
    saved: dict[str, str] = field(default_factory=dict)
    """Ids of uploads and drafts. Whatever a step puts here is stored, even if the step raises."""
    earlier: Payload | None = None
    """This part's previous payload, if a person has since said "not posted".

    A repeatable write must keep that payload's identity.
    """

    @property
    def text(self) -> str:
        """The text of this part."""
        return self.draft.parts[self.part]

    @property
    def image(self) -> Image | None:
        """The first image, for a post that takes only one."""
        return self.images[0] if self.images else None


@dataclass(frozen=True, kw_only=True)
class Sent:
    """A write whose outcome is unknown. It landed between `first_at` and `settle_at`, or never."""

    payload: Payload
    first_at: float
    settle_at: float


class Platform[D: Destination](ABC):
    """The client for one account on one platform. It serves one invocation, one thread at a time.

    Delivery calls `identify` once, before anything else that uses the network. A post then goes
    through `prepare`, `build`, `send` and `verify`. Every method but `send` reports a failure by
    raising a `Problem`.

    Three methods search the account, and each answers another question:

    - `find_announcements`, before anything is sent: has anyone announced this article here?
    - `find_sent`, after an unknown outcome: did this very write of ours land?
    - `find_thread_part`, after an announcement is found: which of our thread's parts are there?
    """

    title: ClassVar[str]
    settings: ClassVar[type[Destination]] = Destination
    asks_for: ClassVar[tuple[Credential, ...]]
    steps: ClassVar[tuple[str, ...]] = ()
    """What a person does by hand to get those credentials, each step with its link."""
    set_before_connecting: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Settings that say which account is meant where no credential does, each with an example."""
    settings_to_fill_in: ClassVar[tuple[str, ...]] = ()
    """Example lines for a new config, with the settings that `connect` cannot find out."""
    aws_service: ClassVar[str] = ""
    """The AWS service that it sends through, if any. A local project cannot have it."""
    server_setting: ClassVar[tuple[str, str]] = ("server", "https://your.server.example")
    """The setting for a server of the owner's choice, and an example. It replaces `aws_service`."""
    downloads_images: ClassVar[bool] = False
    """Whether it takes an image only as a URL, and so needs `Services.host_image`."""
    repeats: ClassVar[bool] = True
    """Whether a destination may set `again`, to announce an article more than once."""
    settle_seconds: ClassVar[float] = 120.0
    """How long a request might still land after we have stopped waiting for it."""

    def __init__(self, destination: D, services: Services) -> None:
        self.destination = destination
        self.services = services
        self.http = services.http
        self.credentials = services.credentials

    @classmethod
    def variant(cls, destination: D) -> "type[Platform[D]]":
        """Return the class for these settings, where they choose another API or other credentials.

        Every variant has the same effect keys, so a change of variant posts nothing again.
        """
        return cls

    @classmethod
    @abstractmethod
    def style(cls, destination: D) -> Style:
        """Return the platform's limits and escaping rules.

        It must need no network, credentials or account, since the preview has none.
        """

    @classmethod
    @abstractmethod
    def recovery(cls, destination: D) -> Recovery:
        """Say what may follow an unknown outcome: a resend, more reads, or a question."""

    @classmethod
    def evidence(cls, event: Mapping[str, Any]) -> tuple[str, Receipt] | None:
        """Return the effect key and receipt that an EventBridge event proves, if it is ours."""
        return None

    @classmethod
    def feedback(cls, event: Mapping[str, Any]) -> Reason | None:
        """Return the bad news, such as a bounce, in an event that `evidence` has recognised."""
        return None

    def obtain_credentials(self, person: Person) -> Mapping[str, str]:
        """Get credentials from a person, doing for them all that a program can.

        Put them in `self.credentials`, and return any settings that the person has chosen on the
        way, such as `account`. `connect` calls `identify` next.
        """
        person.instruct(self.steps)
        self.credentials.update(**ask(person, self.credentials, *self.asks_for))
        return {}

    @abstractmethod
    def identify(self) -> Account:
        """Return the account that the credentials belong to, and renew a token that is due.

        It runs at least daily. `connect` calls it too, perhaps before `destination.account` is
        known.
        """

    @abstractmethod
    def where_to_look(self) -> str:
        """Say where a person can see the posts: a URL if there is one. It uses no network."""

    def setup_steps(self) -> Sequence[SetupStep]:
        """Return what is left to set up. It runs on the owner's machine, with their AWS rights."""
        return ()

    def missing_rights(self) -> Rights | None:
        """Return the rights that the credentials lack, or None if the platform does not tell."""
        return None

    def live_style(self) -> Style:
        """Return `style` with the limits of this very server, where servers differ."""
        return self.style(self.destination)

    def linked_pictures(self, job: Job) -> tuple[Picture, ...]:
        """Return the images that this part shows by address, where the style `links_images`."""
        style = self.style(self.destination)
        return () if job.part else attachments.chosen(job.article, self.destination, style)[0]

    def find_announcements(self, job: Job, since: float) -> Sequence[Receipt] | None:
        """Return the account's posts since `since` that announce this article, whoever made them.

        This is the duplicate check before sending. It goes by the article, usually its link, so the
        words may differ from ours. A post whose evidence could fit another article, such as a bare
        link, is returned as a `Mention`. Replies do not count. None means that the platform cannot
        be read. `since` can be months ago, so use `PostIndex` for a billed or long list.
        A read that is cut short raises: `OutOfReach` if it always will be, else `Unavailable`.
        """
        return None

    def find_old_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        """Return the announcements of an article from `since`, which can be years ago.

        It is asked once `find_announcements` has found no recent one. A platform that bills reads
        may read only the days that follow `since`.
        """
        return self.find_announcements(job, since) or ()

    def prepare(self, job: Job) -> None:  # noqa: B027 (most platforms have nothing to prepare)
        """Do what is invisible and harmless to repeat, such as an upload.

        Put ids in `job.saved`.
        """

    @abstractmethod
    def build(self, job: Job) -> Payload:
        """Return the exact content to send, for the intent to store. It uses no network."""

    @abstractmethod
    def send(self, job: Job, payload: Payload) -> Outcome:
        """Make the one publishing request. Any exception from here counts as `Unknown`."""

    def find_sent(self, job: Job, sent: Sent) -> SearchResult:
        """Search for the public post that our own write, `sent`, made.

        This is recovery after an unknown outcome. It goes by a saved id, or else by the exact
        content and the time of the write, so another post about the same article is no match. Raise
        `NeedsPerson` if the read shows that a repeat would undo what somebody has done since.
        """
        return SearchResult(looked=False)

    def objection_to_resend(self, job: Job, payload: Payload) -> str | None:
        """Say why the key would not protect a resend of this payload now, or None if it would.

        Only a `Keyed` platform is asked. Compare what `build` put in the payload with today's
        credentials and server: a payload from an older release, or from another kind of login,
        must get an objection. It is shown after "Not resent: because".
        """
        return "the platform does not recognise a repeat"

    def find_thread_part(self, job: Job, since: float) -> Sequence[Receipt]:
        """Return the posts since `since` that already are this part of a thread.

        This tells how much of the thread another writer has posted. We have sent nothing ourselves,
        so it goes by the part's text and parent. The default asks `find_sent` about the payload
        that we would send; override it where that search depends on an id of our own.
        """
        now = self.services.clock.now()
        return self.find_sent(
            job, Sent(payload=self.build(job), first_at=since, settle_at=now)
        ).matches

    def verify(self, job: Job, receipt: Receipt) -> Verdict:
        """Read a post back by its receipt, since some platforms report success and show nothing."""
        return Unverifiable()

    def receipt_at(self, job: Job, url: str) -> Receipt | None:
        """Return the receipt for the post at a URL that a person gave.

        None if that is no post of this account, which refuses the URL. If it may be one, but does
        not tell the post's id, the receipt's id is empty.
        """
        return Receipt(id="", url=url)

    @classmethod
    def editing(cls, destination: D) -> Editing:
        """Say whether a post can be edited in place. If so, write the four methods below."""
        return "never"

    @classmethod
    def follows_edits(cls, destination: D) -> bool:
        """Whether the destination's posts are corrected when their source is edited."""
        default = cls.editing(destination) == "by default"
        return default if destination.update is None else destination.update

    def words_in(self, payload: Payload) -> str:
        """Return what a post says once a payload of `build` or `build_edit` has landed.

        It covers every field that an edit writes, and no other. Leave out whatever the platform
        rewrites, here and in `read_post` alike, or each post would seem changed by somebody. It
        uses no network and no settings, and must take the payloads of earlier releases too.
        """
        raise NotImplementedError

    def read_post(self, job: Job, receipt: Receipt) -> Shown | Missing | Unverifiable:
        """Read what a post says now. One that is deleted or unpublished is `Missing`.

        Here `job` is the post as postonce last wrote it, and not yet the new revision.
        """
        return Unverifiable()

    def build_edit(self, job: Job, receipt: Receipt, shown: Shown | None) -> Payload:
        """Return the write that makes a post say `job.text`, and keeps its address and images.

        `shown` has just been read, if the post can be. This uses no network.
        """
        raise NotImplementedError

    def sets_more_than_words(self, payload: Payload) -> bool:
        """Whether this edit passes on a change that no read can be compared with, such as tags."""
        return False

    def edits_differ(self, one: Payload, other: Payload) -> bool:
        """Whether two edits of a post would leave it different, if only in what `words_in` omits.

        Override it where `build_edit` puts in something new each time, such as the time.
        """
        return one != other

    def set_by_hand(
        self, job: Job, payload: Payload, shown: Shown, written: Callable[[], Iterable[Payload]]
    ) -> Mapping[str, str]:
        """Return what this edit would replace, beside the words, that somebody else has set.

        Each has a name for people, such as "cover", and its value now. `written` loads the
        payloads that postonce has sent for the post, newest first.
        """
        return {}

    def prepare_edit(self, job: Job, payload: Payload) -> Payload:
        """Upload what an edit needs, and return it with the ids.

        It runs once the edit is allowed, and `job.saved` is stored before the edit is sent. If the
        edit `sets_more_than_words`, `job.images` are the new revision's.
        """
        return payload

    def send_edit(self, job: Job, receipt: Receipt, payload: Payload) -> Outcome:
        """Make the one editing request. It must never make a post, nor bring a deleted one back.

        An answer that says "no change" is `Published`, and "no such post" is a refusal with `Gone`.
        """
        raise NotImplementedError

    def receipt_after_edit(self, receipt: Receipt, payload: Payload) -> Receipt:
        """Return the receipt once an edit has landed, if its `url` or `ref` changes with it."""
        return receipt

    @classmethod
    def removal(cls, destination: D) -> Removal:
        """Say how far `retract` takes a post back, before a trial post is made."""
        if cls.retract is Platform.retract:
            return Removal("none", f"{cls.title} has no way to take back what is sent")
        return Removal("sure")

    def retract(self, job: Job, receipt: Receipt) -> None:
        """Delete or unpublish a post. One that is already gone is a success."""
        raise PermanentlyRejected(
            f"{self.title} has no way to remove a post; do it at {self.where_to_look()}"
        )
