"""The settings of a dev.to destination."""

from typing import Annotated, Literal

from msgspec import Meta

from postonce.platforms.common.reserving import ReservingDestination


class DevtoSettings(ReservingDestination, frozen=True, kw_only=True):
    ai_disclosure: Annotated[
        Literal["not_disclosed", "no_ai", "some_ai", "fully_autonomous"] | None,
        Meta(description="What dev.to tells readers about the use of AI."),
    ] = None

    def __post_init__(self) -> None:
        if self.account and not (self.account_id.isascii() and self.account_id.isdecimal()):
            raise ValueError(
                "account: write the numeric user id, since a username can change;"
                " `postonce connect` finds it and fills it in"
            )
        super().__post_init__()

    @property
    def account_id(self) -> str:
        return self.account.strip().lstrip("0")
