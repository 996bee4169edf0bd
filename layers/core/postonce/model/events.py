"""What the functions can be asked to do. Scripts and console test events rely on these shapes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from postonce import validation
from postonce.errors import InputError

SOURCE = "postonce"
ARTICLE_SUBMITTED = "Article Submitted"
EFFECTS_DUE = "Effects Due"
MAX_ARTICLES = 200
MAX_REPOSTS = 999
MAX_SEVERAL = 5000
MAX_UPLOAD_BYTES = 4_000_000
"""In base64 this is within the 6 MB that Lambda takes."""

Version = Annotated[int, Meta(ge=0, description="The version that you saw when you decided.")]
Key = Annotated[str, Meta(max_length=500)]
"""Longer than any effect's or article's, and within the 2,048 bytes that DynamoDB looks up."""


class Request(Struct, frozen=True, kw_only=True):
    who: Annotated[str, Meta(max_length=300, description="For the history.")] = "console"
    preview: Annotated[bool, Meta(description="Only say what would happen.")] = False


class Tick(Request, frozen=True, kw_only=True):
    keys: tuple[Key, ...] = ()
    """Effects that are too new for the index."""


class Run(Request, frozen=True, kw_only=True):
    """A person's tick: it does not wait out our own backoff."""

    keys: tuple[Key, ...] = ()


class Submit(Request, frozen=True, kw_only=True):
    articles: Annotated[tuple[dict[str, Any], ...], Meta(min_length=1, max_length=MAX_ARTICLES)]
    to: Annotated[tuple[str, ...], Meta(description="Only these destinations.")] = ()
    source: Annotated[str | None, Meta(description="The queue, if not the first.")] = None
    backfill: Annotated[bool, Meta(description="Send them however many and old they are.")] = False
    already_posted: Annotated[bool, Meta(description="Record them, and send nothing.")] = False
    agent: Annotated[bool, Meta(description="It is an agent's, and approves nothing.")] = False
    check: Annotated[bool, Meta(description="Only check them against the config.")] = False


class Status(Request, frozen=True, kw_only=True):
    """Asks what became of some articles at each destination. It changes nothing in the ledger."""

    articles: Annotated[tuple[Key, ...], Meta(min_length=1, max_length=MAX_ARTICLES)]
    to: Annotated[tuple[str, ...], Meta(description="Only these destinations.")] = ()
    wake: Annotated[bool, Meta(description="Wake the writer if any of it is overdue.")] = False


class Upload(Request, frozen=True, kw_only=True):
    """Stores an image, for a submitted article to name as a `file`."""

    file: Annotated[str, Meta(pattern="^[0-9a-f]{64}$", description="The original's SHA-256.")]
    data: Annotated[
        bytes, Meta(min_length=1, max_length=MAX_UPLOAD_BYTES, description="The image, in base64.")
    ]


class Resolve(Request, frozen=True, kw_only=True):
    key: Key
    version: Version
    decision: Literal[
        "posted",
        "not-posted",
        "retry",
        "skip",
        "approve",
        "same-as",
        "dismiss",
        "overwrite",
        "keep",
    ]
    url: Annotated[str, Meta(max_length=4096)] | None = None
    """With `posted`."""
    article: Key | None = None
    """With `same-as`."""


class Retract(Request, frozen=True, kw_only=True):
    key: Key
    version: Version
    duplicates: bool = False
    """Remove all but the oldest."""
    urls: tuple[Annotated[str, Meta(max_length=4096)], ...] = ()
    """Posts that postonce did not make, and that are to be removed all the same."""


class Several(Request, frozen=True, kw_only=True):
    """One decision about several effects. If any has changed since, nothing is done."""

    versions: Annotated[
        dict[Key, Version], Meta(min_length=1, max_length=MAX_SEVERAL, description="By effect key.")
    ]


class Skip(Several, frozen=True, kw_only=True):
    """Sends nothing more of them."""


class Unskip(Several, frozen=True, kw_only=True):
    """Takes a person's skip back."""


class RetractAll(Several, frozen=True, kw_only=True):
    """Removes what is posted, and skips what is not."""


class ResolveAll(Several, frozen=True, kw_only=True):
    """Gives each the same answer, as to the recipients of one mailing."""

    decision: Literal["posted", "not-posted", "retry", "skip", "dismiss", "approve"]


class Reschedule(Several, frozen=True, kw_only=True):
    when: Annotated[
        str, Meta(max_length=100, description='"now", or a time in the config\'s zone.')
    ]


class Repost(Request, frozen=True, kw_only=True):
    """Posts an article again. The same `number` again does nothing."""

    article: Key
    to: Annotated[tuple[str, ...], Meta(description="Only these destinations.")] = ()
    number: Annotated[int, Meta(ge=1, le=MAX_REPOSTS)] = 1


class Pause(Request, frozen=True, kw_only=True):
    version: Version
    destination: str | None = None


class Resume(Pause, frozen=True, kw_only=True):
    pass


class Check(Request, frozen=True, kw_only=True):
    """Checks credentials now, and lets the account's effects go on if they work."""

    destination: str | None = None
    rights: Annotated[bool, Meta(description="Also ask what they allow, and try a read.")] = False


class CheckFeeds(Request, frozen=True, kw_only=True):
    """Fetches and parses every feed, and takes nothing in."""


class TrialPost(Request, frozen=True, kw_only=True):
    """Makes one post, examines it and removes it. The same `id` again only carries that on."""

    destination: str
    id: Annotated[str, Meta(pattern="^[0-9a-f]{8}$", description="Eight hex digits, at random.")]
    recipient: Annotated[Key | None, Meta(description="Which one, if there are several.")] = None
    image: Annotated[str, Meta(pattern="^https?://", max_length=2000)] | None = None
    irrevocable: Annotated[bool, Meta(description="Post even if it cannot be taken back.")] = False
    check: Annotated[bool, Meta(description="Only say what it would leave behind.")] = False

    @property
    def article_id(self) -> str:
        return f"trial-{self.id}"


class Audit(Request, frozen=True, kw_only=True):
    """Reads the latest posts back, for duplicates and for posts that have gone."""

    limit: Annotated[int, Meta(ge=1, le=500)] = 50


class Recover(Request, frozen=True, kw_only=True):
    """Accepts a restored table."""

    table_id: str


class Subscribe(Request, frozen=True, kw_only=True):
    """Has health subscribe the `alert` address now, unsubscribe earlier ones, and report."""


class Evidence(Request, frozen=True, kw_only=True):
    event: dict[str, Any]


ACTIONS: dict[str, dict[str, type[Request]]] = {
    "ingest": {
        "run": Run,
        "submit": Submit,
        "upload": Upload,
        "status": Status,
        "check-feeds": CheckFeeds,
    },
    "publish": {
        "run": Run,
        "resolve": Resolve,
        "resolve-all": ResolveAll,
        "retract": Retract,
        "retract-all": RetractAll,
        "skip": Skip,
        "unskip": Unskip,
        "reschedule": Reschedule,
        "repost": Repost,
        "pause": Pause,
        "resume": Resume,
        "check": Check,
        "trial": TrialPost,
        "audit": Audit,
        "recover": Recover,
    },
    "health": {"run": Run, "subscribe": Subscribe},
}


def from_bus(event: object) -> bool:
    return isinstance(event, Mapping) and "detail-type" in event


def parse(function: str, event: Any) -> Request:
    if event is None or event == {}:
        return Tick()
    if from_bus(event):
        return _from_bus(function, event)
    fields = validation.lowered(event, "")
    if "action" not in fields and fields.keys() & {"article", "articles"}:
        fields["action"] = "submit"
    if "action" not in fields and fields.keys() & {"title", "url"} and function == "ingest":
        raise InputError('action: missing; to submit this, send it as {"article": {…}}')
    actions = ACTIONS[function]
    action = str(fields.pop("action", "")).strip().lower()
    if action not in actions:
        owner = next((name for name, theirs in ACTIONS.items() if action in theirs), None)
        fix = f"send this event to {owner}" if owner else validation.one_of(action, actions)
        raise InputError(f'action: {function} has no "{action}"; {fix}')
    if action == "submit" and "article" in fields and "articles" not in fields:
        fields["articles"] = [fields.pop("article")]
    if isinstance(decision := fields.get("decision"), str):
        fields["decision"] = "-".join(decision.lower().replace("_", " ").split())
    for name in ("key", "url", "article", "table_id"):  # These are pasted from other output.
        if isinstance(pasted := fields.get(name), str):
            fields[name] = pasted.strip()
    return validation.build(actions[action], fields)


def _from_bus(function: str, event: Mapping[str, Any]) -> Request:
    kind = event["detail-type"]
    if kind == "Scheduled Event":
        return Tick()
    if kind == ARTICLE_SUBMITTED:
        detail = validation.lowered(event.get("detail"), "detail")
        return parse(function, {"who": "event bus", **detail, "action": "submit"})
    if function != "publish":
        raise InputError(f'detail-type: {function} takes no "{kind}"; use "{ARTICLE_SUBMITTED}"')
    if kind == EFFECTS_DUE:
        return validation.build(Tick, event.get("detail", {}), "detail")
    who = str(event.get("source", "event bus"))[:300]
    return validation.build(Evidence, {"event": dict(event), "who": who})
