"""Recognises one of our own posts when a feed brings it back, even before its receipt is saved."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from postonce import platforms
from postonce.articles import identity, similarity, urls
from postonce.articles.similarity import Titles
from postonce.config import Config
from postonce.ingest.arrival import Arrival
from postonce.ledger.items import ArticleRecord
from postonce.ledger.ledger import Ledger
from postonce.model.effect import Effect, effect_key

MOST_LINKS = 4
_LINK = re.compile(r"""https?://[^\s<>"']+""")
_SHORTEST_POST_ID = 8
_LONGEST_ANNOUNCEMENT = 10_000


class Echo(NamedTuple):
    """The article of which an arrival is, or may be, our own post."""

    record: ArticleRecord
    destination: str
    certain: bool


def linked_aliases(arrival: Arrival) -> list[str]:
    """Return the aliases of the pages that an entry links to, if it could be an announcement."""
    article = arrival.article
    text = f"{article.title} {article.summary} {article.html or article.markdown}"
    if len(text) > _LONGEST_ANNOUNCEMENT:
        return []
    links = dict.fromkeys(link.rstrip(".,;:!?)") for link in _LINK.findall(text))
    return [identity.url_alias(link) for link in links][:MOST_LINKS]


def by_post_id(ledger: Ledger, config: Config, arrival: Arrival) -> list[str]:
    """Return the articles that own a post whose id ends the entry's link."""
    post_id = arrival.profile.path.rpartition("/")[2]
    if not (post_id.isalnum() and _could_be_id(post_id)):
        return []
    accounts = {(each.platform, each.targets[0]) for each in config.destinations.values()}
    keys = ledger.ownership.owners_of_id(post_id, sorted(accounts))
    return [effect.article for effect in ledger.effects.get_many(keys)]


def find(
    ledger: Ledger,
    config: Config,
    arrival: Arrival,
    alike: Iterable[ArticleRecord],
    linked: Iterable[ArticleRecord],
) -> Echo | None:
    """Look among the posts of these articles for the one that the feed's entry shows."""
    title = arrival.profile.title
    said = f" {title} {' '.join(similarity.words(arrival.article.summary))} "
    # An edit may have changed the title since the post was made, so the text counts too.
    related = {
        record.id: record
        for record in alike
        if record.profile
        and (
            f" {record.profile.title} " in said
            or _is_title_of(title, record.profile.title)
            or (
                (text := similarity.compare_texts(arrival.profile, record.profile))
                and text.jaccard > 0.5
            )
        )
    }
    related |= {record.id: record for record in linked}
    destinations = {each.lane: each for each in config.destinations.values()}
    keys = (
        effect_key(each.platform, each.targets[0], article)
        for article in related
        for each in destinations.values()
        if len(each.targets) == 1
    )
    doubtful = None
    for effect in ledger.effects.get_many(keys):
        record, destination = related[effect.article], destinations.get(effect.lane)
        if any(_same_post(arrival, post.receipt.url) for post in effect.posts):
            return Echo(record, effect.destination, certain=True)
        if destination and not effect.untouched and not effect.url:
            makes_page = platforms.style_of(destination).creates_page
            if _could_be(arrival, effect, said, makes_page=makes_page):
                doubtful = Echo(record, effect.destination, certain=False)
    return doubtful


def _could_be(arrival: Arrival, effect: Effect, said: str, *, makes_page: bool) -> bool:
    """Whether the entry fits a post of this effect whose address is not known."""
    sent = " ".join(similarity.words(effect.title))
    if makes_page:
        began = effect.intent.first_at if effect.intent else effect.posts[0].seen_at
        in_time = arrival.profile.at is None or abs(arrival.profile.at - began) < 2 * 86_400
        return _is_title_of(arrival.profile.title, sent) and (in_time or bool(effect.intent))
    return not arrival.profile.title and f" {sent} " in said


def _is_title_of(shown: str, ours: str) -> bool:
    """Whether a feed's title is ours, perhaps with the site's name beside it."""
    close = similarity.compare_titles(shown, ours) in (Titles.SAME, Titles.CLOSE)
    return close or (bool(ours) and shown.startswith(f"{ours} "))


def _could_be_id(text: str) -> bool:
    return len(text) >= _SHORTEST_POST_ID and any(each.isdigit() for each in text)


def _same_post(arrival: Arrival, url: str | None) -> bool:
    """Whether the entry's link is this post's. A feed may name the account in another way."""
    if not url or not arrival.profile.has_url:
        return False
    ours, theirs = urls.clean(url), arrival.profile.address
    post_id = ours.rpartition("/")[2]
    same_site = identity.site_of(ours) == identity.site_of(theirs)
    return ours == theirs or (
        _could_be_id(post_id) and same_site and theirs.rpartition("/")[2] == post_id
    )
