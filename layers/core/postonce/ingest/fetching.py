"""Fetches many feeds side by side, in bounded memory and time, in an order that starves none."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from itertools import islice
from math import inf

from postonce.articles.feeds import MAX_FEED_BYTES
from postonce.clock import MINUTE
from postonce.ledger.items import FeedState
from postonce.net.web import TOTAL_SECONDS, Fetched, FetchError, Web
from postonce.runtime import Runtime

AT_ONCE = 4
"""Feeds that are being fetched, or are waiting to be parsed."""
_TURN_SECONDS = 5 * MINUTE
_GOLDEN = 0.6180339887498949
"""Steps of this share of a circle spread most evenly, however many of them are taken."""


def web_for(runtime: Runtime, feed: str, seconds_left: float) -> Web:
    """Return a client for a feed and its pages, which gives up before the run's time is over."""
    seconds = min(TOTAL_SECONDS, seconds_left)
    return Web(runtime.web_transport_for(feed), runtime.clock, seconds=seconds)


def fetch(
    runtime: Runtime, feed: str, seconds_left: float, headers: Mapping[str, str] | None = None
) -> Fetched | FetchError:
    """Return the feed at this URL, or an error that does not give the URL away."""
    try:
        web = web_for(runtime, feed, seconds_left)
        return web.get(feed, max_bytes=MAX_FEED_BYTES, headers=headers, secret=True)
    except FetchError as error:
        return error


def in_turn(states: Mapping[str, FeedState], now: float) -> list[str]:
    """Return the feeds' names, those first that have been left unread for longest.

    Failing feeds may use up the run, so all but one come last. Ties start elsewhere at each run,
    in case one feed ends every run that it is in.
    """
    names = list(states)
    start = int(len(names) * (now // _TURN_SECONDS * _GOLDEN % 1))
    names = sorted([*names[start:], *names[:start]], key=lambda name: states[name].left_at or inf)
    failing = [name for name in names if states[name].error]
    return [*failing[:1], *(name for name in names if not states[name].error), *failing[1:]]


def each_fetched[T](
    names: Sequence[str], fetch: Callable[[str], T], *, threaded: bool
) -> Iterator[tuple[str, T]]:
    """Yield each name and its fetch as it ends. Another starts only when the caller comes back."""
    if not threaded:
        yield from ((name, fetch(name)) for name in names)
        return
    waiting = iter(names)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        begun = {pool.submit(fetch, name): name for name in islice(waiting, AT_ONCE)}
        while begun:
            wait(begun, return_when=FIRST_COMPLETED)
            done = next(each for each in begun if each.done())
            yield begun.pop(done), done.result()
            begun |= {pool.submit(fetch, name): name for name in islice(waiting, 1)}
