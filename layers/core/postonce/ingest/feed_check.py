"""Fetches and parses each feed as ingest would, and stores nothing."""

from collections.abc import Callable

from postonce.articles import feeds
from postonce.config import Config
from postonce.errors import InputError
from postonce.ingest import fetching
from postonce.model.reasons import MAX_TEXT
from postonce.model.responses import Reply
from postonce.net.web import Fetched, FetchError
from postonce.runtime import Runtime


def check_all(runtime: Runtime, config: Config, seconds_left: Callable[[], float]) -> list[Reply]:
    """Return how reading each feed went, by the source's name."""

    def fetch(name: str) -> Fetched | FetchError:
        return fetching.fetch(runtime, config.sources[name].feed or "", seconds_left())

    names = sorted(name for name, source in config.sources.items() if source.feed)
    fetches = fetching.each_fetched(names, fetch, threaded=runtime.threads > 1)
    replies = {name: _checked(name, fetched, seconds_left()) for name, fetched in fetches}
    return [replies[name] for name in names]


def _checked(name: str, fetched: Fetched | FetchError, seconds_left: float) -> Reply:
    if seconds_left <= 0:
        outcome = "Not checked, since the other feeds took all the time."
        return {"name": name, "outcome": outcome, "error": True}
    try:
        if isinstance(fetched, FetchError):
            raise fetched
        count = len(feeds.parse(fetched.body, fetched.url, fetched.charset).entries)
    except (FetchError, InputError) as error:
        return {"name": name, "outcome": str(error)[:MAX_TEXT], "error": True}
    outcome = f"{count} {'entry' if count == 1 else 'entries'}"
    return {"name": name, "outcome": outcome, "error": False}
