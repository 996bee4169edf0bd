"""Discord, as a bot. A nonce makes an immediate resend safe, and the channel can be read."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256

import httpx
from msgspec import Struct

from postonce.model.outcomes import (
    Mention,
    Misconfigured,
    Outcome,
    Payload,
    Problem,
    Receipt,
    SearchResult,
    Throttled,
    Unauthorized,
)
from postonce.platforms.base import Account, Job, Rights, Sent
from postonce.platforms.common import matching
from postonce.platforms.common.markup import without_backslashes
from postonce.platforms.common.post_index import FREE_READS, Listing, PostIndex, within_reach
from postonce.platforms.common.reading import pages
from postonce.platforms.credentials import Credential
from postonce.platforms.discord import permissions
from postonce.platforms.discord.base import BaseDiscord, Message, User
from postonce.platforms.http import describe

_NONCE_LENGTH = 25
_LONGEST_WAIT_SECONDS = 6.0
"""Discord gives a channel's history at five pages in five seconds."""
_TEXT_CHANNELS = (0, 5)
"""An ordinary channel, and one for announcements."""
_PLAIN_MESSAGE = 0
"""The type of one that is neither a reply nor the system's."""


class _Channel(Struct):
    id: str
    type: int
    guild_id: str = ""
    name: str | None = None
    permission_overwrites: list[permissions.Overwrite] = []


class _Member(Struct):
    roles: list[str]


class DiscordBot(BaseDiscord):
    """Posts to one channel as a bot."""

    set_before_connecting = (("account", '"1100000000000000001", the end of the channel\'s link'),)
    steps = (
        "At https://discord.com/developers/applications choose New Application.",
        "Under Bot, turn on Message Content Intent, so that it can see what others have announced."
        " Then choose Reset Token.",
        f"Under OAuth2 > URL Generator, tick bot, and then {', '.join(permissions.NEEDED)}. Open"
        " the link that it makes, to add the bot to your server.",
    )
    asks_for = (Credential("token", "Your application > Bot > Reset Token."),)
    _bot: User | None = None

    def identify(self) -> Account:
        bot, channel = self._user(), self._channel()
        if channel.type not in _TEXT_CHANNELS:
            raise Misconfigured(
                "A bot posts to text and announcement channels only; use a webhook for this one"
            )
        self.guild = channel.guild_id
        lacking = self._lacking(channel)
        warning = _advice(lacking) if lacking else ""
        return Account(id=channel.id, name=f"{bot.username} in #{channel.name}", warning=warning)

    def missing_rights(self) -> Rights:
        return dict.fromkeys(self._lacking(self._channel()), "posting")

    def find_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        def counts(post: Receipt) -> bool:
            # Members share links all day. Only the bot's own link may be an announcement.
            return self.is_own(post) or not isinstance(post, Mention)

        return self._index.announcements(job, since, without_backslashes(job.text), counts)

    def build(self, job: Job) -> Payload:
        payload = super().build(job)
        nonce = sha256(job.key.encode()).hexdigest()[:_NONCE_LENGTH]
        payload["body"] |= {"nonce": nonce, "enforce_nonce": True}
        return payload | {"author_id": self.sender_id}

    def send(self, job: Job, payload: Payload) -> Outcome:
        return self.create(self._messages, payload)

    def find_sent(self, job: Job, sent: Sent) -> SearchResult:
        if sent.payload.get("author_id") != self.sender_id:
            # Without the intent, another sender's message has no text, and would pass for absent.
            return SearchResult(looked=False)
        history = self._history(matching.landing_window(sent)[0])
        own = (self._post(each) for each in history if each.author.id == self.sender_id)
        return matching.match_sent(own, sent, without_backslashes(sent.payload["body"]["content"]))

    def objection_to_resend(self, job: Job, payload: Payload) -> str | None:
        if payload.get("author_id") != self.sender_id:
            return "a webhook or another bot sent it, and a nonce counts for one sender only"
        return None if self.has_images_of(payload) else "the run that held its images has ended"

    def message_path(self, receipt: Receipt) -> str:
        return f"{self._messages}/{receipt.id}"

    @property
    def sender_id(self) -> str:
        return self._user().id

    def headers(self, request: httpx.Request) -> dict[str, str]:
        token = self.credentials["token"].removeprefix("Bot ")
        self.credentials.hide(token)
        return super().headers(request) | {"Authorization": f"Bot {token}"}

    def problem(self, response: httpx.Response) -> Problem:
        if response.status_code in (403, 404):
            return Unauthorized(
                "The bot cannot use the channel; check `account`, that the bot is on the server,"
                f" and its permissions ({describe(response)})"
            )
        return super().problem(response)

    @property
    def _messages(self) -> str:
        return f"/channels/{self.destination.account_id}/messages"

    def _user(self) -> User:
        self._bot = self._bot or self.get("/users/@me", User)
        return self._bot

    def _channel(self) -> _Channel:
        return self.get(f"/channels/{self.destination.account_id}", _Channel)

    def _lacking(self, channel: _Channel) -> list[str]:
        guild = f"/guilds/{channel.guild_id}"
        return permissions.lacking(
            guild=channel.guild_id,
            member=self.sender_id,
            member_roles=self.get(f"{guild}/members/{self.sender_id}", _Member).roles,
            roles=self.get(f"{guild}/roles", list[permissions.Role]),
            overwrites=channel.permission_overwrites,
        )

    @cached_property
    def _index(self) -> PostIndex:
        def list_posts(since: float, after: str | None, rest: str | None) -> Listing:
            messages, rest = within_reach(self._pages(since, rest))
            return Listing(list(map(self._post, messages)), rest=rest)

        def look_up(message_id: str) -> matching.AccountPost | None:
            message = self._message(Receipt(id=message_id))
            return self._post(message) if message else None

        account = "discord", self.server, self.destination.account_id, self.sender_id
        return PostIndex(self.services, account, list_posts, look_up, free_reads=FREE_READS)

    def _history(self, since: float) -> Iterator[Message]:
        """Yield the channel's messages, newest first, back to `since` at least."""
        return (message for page, _ in self._pages(since) for message in page)

    def _pages(
        self, since: float, before: str | None = None
    ) -> Iterator[tuple[list[Message], str | None]]:
        """Yield the pages of the history, each with the id to go on from, if that is needed."""
        for _ in pages():
            page = self._page({"limit": "100"} | ({"before": before} if before else {}))
            # A bot that may not read the history gets an empty list, and no error.
            if not page and permissions.HISTORY in self._lacking(self._channel()):
                raise Misconfigured(_advice([permissions.HISTORY]))
            before = page[-1].id if page and page[-1].timestamp.timestamp() >= since else None
            yield page, before
            if before is None:
                return

    def _page(self, query: dict[str, str]) -> list[Message]:
        """Read one page. A short limit is waited out, since a later run would start at the top."""
        try:
            return self.get(self._messages, list[Message], **query)
        except Throttled as limit:
            clock = self.services.clock
            latest = min(clock.now() + _LONGEST_WAIT_SECONDS, self.http.deadline)
            if limit.retry_at is None or limit.retry_at > latest:
                raise
            clock.sleep(max(0.0, limit.retry_at - clock.now()))
        return self.get(self._messages, list[Message], **query)

    def _post(self, message: Message) -> matching.AccountPost:
        return matching.AccountPost(
            receipt=self.receipt_of(message),
            text=without_backslashes(message.content),
            parent=None if message.type == _PLAIN_MESSAGE else "another message",
        )


def _advice(lacking: Sequence[str]) -> str:
    return f"The bot lacks {' and '.join(lacking)} in the channel; allow that in its permissions"
