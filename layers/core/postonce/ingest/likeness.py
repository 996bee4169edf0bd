"""The two doubts about an arrival, as pure rules. Either one leads to a hold.

An arrival may share no alias with a known article and still be it. Or it may share one and be
another article.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from postonce.articles import identity
from postonce.articles.similarity import (
    DISTINCTIVE_TITLE,
    Overlap,
    Profile,
    Titles,
    compare_texts,
    compare_titles,
    differ_in_numbers,
)
from postonce.clock import DAY, HOUR

ANOTHER_DAY = 20 * HOUR
"""Dates this far apart are those of two issues of a daily column."""
SAME_DAY = 12 * HOUR
SAME_DAY_ELSEWHERE = 38 * HOUR
"""A bare date read in one zone, and a time on that date in another, can be this far apart."""
ENOUGH_PAIRS = 8
"""Shorter texts agree by chance."""
_LOCALE = re.compile(r"/[a-z]{2}(?:[-_][A-Za-z]{2,4})?/")


@dataclass(frozen=True, kw_only=True)
class Known:
    """A known article, as it stands to the arrival."""

    id: str
    profile: Profile
    seen_at: float
    same_source: bool
    beside: bool = False
    """The same feed or submission has both, so their author takes them for two."""
    settled: bool = True
    """It is not itself an unanswered look-alike."""


def look_alike(new: Profile, candidates: Sequence[Known], now: float) -> Known | None:
    """Return the known article that an arrival with no known alias is most likely to be."""
    pairs = [_Pair(new, each, now) for each in candidates]
    settled = [pair for pair in pairs if pair.old.settled]
    # What two separate articles have had in common is a column's title, or a standing blurb.
    recurring = sum(pair.titles is Titles.SAME for pair in settled) > 1
    boilerplate = sum(pair.is_copy for pair in settled) > 1
    alike = [pair for pair in pairs if pair.looks_alike(recurring, boilerplate)]
    return max(alike, key=lambda pair: pair.rank).old if alike else None


def is_another(new: Profile, old: Known, now: float, *, new_link: bool, new_id: bool) -> bool:
    """Whether an arrival that shares an alias with `old` is plainly not an edit of it.

    `new_link` and `new_id` say that each has a link, or an id, and that the two differ.
    """
    pair = _Pair(new, old, now)
    titles, text = pair.titles, pair.text
    redated = pair.dated and pair.apart >= ANOTHER_DAY
    reissued = new_id and old.same_source and not pair.same_moment
    soon_edited = not pair.dated and pair.apart < ANOTHER_DAY and text and text.of_bodies
    relinked = new_link and not (pair.same_moment or soon_edited)
    same_body = text is not None and text.of_bodies and text.jaccard >= 0.9
    retitled = titles in (Titles.DIFFERENT, Titles.NUMBERED) and not same_body
    if (reissued and redated) or (retitled and (reissued or relinked)):
        return True  # Whatever text they share may be a standing blurb.
    if titles is Titles.NUMBERED and (redated or new_link):
        return redated or not (text and text.jaccard >= 0.9)
    if text and _mostly_kept(text, strictly=redated):
        return False
    if titles in (Titles.DIFFERENT, Titles.NUMBERED):
        return bool(text) or redated or new_link or new_id or not new.has_url
    if text is None:
        return redated and new_link
    if new_link:
        return not (pair.same_moment and titles is not Titles.SAME)
    if text.of_bodies and text.pairs >= ENOUGH_PAIRS and text.containment < 0.1:
        return True
    if not (text.of_bodies or old.same_source):
        return pair.apart > 7 * DAY and new.at is not None
    return titles is not Titles.RELATED and (redated or (new_id and old.same_source))


def _mostly_kept(text: Overlap, *, strictly: bool) -> bool:
    """Whether one text could be an edit of the other. A shared footer is not enough."""
    if text.of_bodies:
        return text.jaccard >= (0.6 if strictly else 0.35) or text.containment >= 0.9
    return text.containment >= (0.7 if strictly else 0.55)


class _Pair:
    """An arrival beside one known article."""

    def __init__(self, new: Profile, old: Known, now: float) -> None:
        self.new, self.old = new, old
        self.titles = compare_titles(new.title, old.profile.title)
        self.text = compare_texts(new, old.profile)
        self.dated = new.at is not None and old.profile.at is not None
        self.apart = abs((new.at or now) - (old.profile.at or old.seen_at))
        self.same_moment = self.dated and self.apart == 0
        self.same_day = self.apart < SAME_DAY or (self.dated and new.day == old.profile.day)
        # Two that have the very same link, and are not known by it, merely share a page.
        elsewhere = bool(new.path) and new.address != old.profile.address
        # Release 0.1.0 took a templated `permalink` for the URL, and that may stand for any path.
        templated = "{{" in unquote(old.profile.path)
        self.same_path = elsewhere and (templated or new.path == old.profile.path)
        self.same_slug = elsewhere and _slug(new) == _slug(old.profile)
        self.numbered = differ_in_numbers(new.path, old.profile.path)

    @property
    def rank(self) -> tuple[bool, bool, float, float]:
        return self.same_path, self.old.settled, self.text.jaccard if self.text else 0, -self.apart

    @property
    def takes_its_place(self) -> bool:
        """Whether it bears the very date of one that its source does not show beside it."""
        return self.same_moment and not self.old.beside

    @property
    def in_another_language(self) -> bool:
        new, old = self.new, self.old.profile
        if new.language and old.language and new.language != old.language:
            return True
        mine, theirs = (_LOCALE.sub("/", f"/{each.path}/") for each in (new, old))
        return new.path != old.path and mine == theirs and self.text is not None

    @property
    def texts_agree(self) -> bool:
        return self.text is not None and _mostly_kept(self.text, strictly=False)

    @property
    def is_copy(self) -> bool:
        """Whether the texts are one text, but for small edits."""
        text = self.text
        if text is None:
            return False
        in_series = (self.numbered or self.titles is Titles.NUMBERED) and not self.takes_its_place
        if in_series and self.new.figures != self.old.profile.figures:
            return False  # The next report from the same template.
        return text.jaccard >= 0.7 if text.of_bodies else text.containment >= 0.8

    def looks_alike(self, recurring: bool, boilerplate: bool) -> bool:
        new, old = self.new, self.old.profile
        if self.in_another_language and not self.is_copy:
            return False
        if self.same_slug and new.has_url != old.has_url:
            return True  # A file that names no URL, and the page that was built from it.
        close = self.titles is Titles.CLOSE and (self.text is None or self.texts_agree)
        if self.titles is Titles.SAME or close:
            return self._with_one_title(recurring, boilerplate)
        return self._with_two_titles(boilerplate)

    def _with_one_title(self, recurring: bool, boilerplate: bool) -> bool:
        text, old = self.text, self.old
        # A link that holds the date changes with it, and so do those of a daily column.
        redated = text is not None and _mostly_kept(text, strictly=True) and not old.beside
        if self.same_path or (self.same_slug and not recurring and (redated or not self.numbered)):
            return True
        if self.is_copy and not boilerplate:
            blurb = text is not None and not text.of_bodies and (old.beside or self.numbered)
            if self.same_day or not blurb:
                return True
        if recurring:
            return self.dated and self.apart < HOUR and not (old.beside and self.numbered)
        if self.same_day:
            # Without dates, the day is only that of their arrival.
            return self.dated or not (self.numbered or (old.beside and not self.texts_agree))
        if old.same_source or (text is not None and text.of_bodies and not self.texts_agree):
            return False
        return self.apart <= SAME_DAY_ELSEWHERE or len(self.new.title) >= DISTINCTIVE_TITLE

    def _with_two_titles(self, boilerplate: bool) -> bool:
        text = self.text
        related = self.texts_agree or self.titles in (Titles.CLOSE, Titles.RELATED)
        if self.same_path and related and self.titles is not Titles.NUMBERED:
            return True
        shorter, longer = sorted((self.new.title, self.old.profile.title), key=len)
        suffixed = bool(shorter) and longer.startswith(f"{shorter} ")  # With the site's name.
        if suffixed and self.same_day and not self.old.same_source:
            return True
        if text is None or text.pairs < ENOUGH_PAIRS or boilerplate or not self.is_copy:
            return False
        if self.old.beside or (self.titles is Titles.NUMBERED and not self.takes_its_place):
            return text.of_bodies and text.jaccard >= 0.9 and self.same_day and not self.numbered
        return text.of_bodies or self.same_day or self.same_slug or not self.dated


def _slug(profile: Profile) -> str:
    return identity.slug(f"url:{profile.address}")
