"""Input of the sizes that the benchmarks name."""

import time
from email.utils import formatdate
from html import escape

NEWEST = 5000
"""The number of the entry that is dated yesterday."""
_YESTERDAY = time.time() - 86_400
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_PARAGRAPH = (
    "<p>A <em>retry</em> is not a repair. When an answer is lost, <a href='/read/'>read first</a>,"
    " and send again only what the platform will take once &mdash; entry {} says how.</p>"
)


def prose(random, words):
    """Made-up words, so that no two texts resemble each other."""
    return " ".join("".join(random.choices(_SYLLABLES, k=3)) for _ in range(words))


def feed(site, entries, *, paragraphs=3, first=0):
    """RSS, newest first and an hour apart. A longer one has the same entries, and newer ones."""

    def item(number):
        link = f"{site}/posts/{number}/"
        date = formatdate(_YESTERDAY + (number - NEWEST) * 3600, usegmt=True)
        return (
            f"<item><title>Once is enough, part {number}</title><link>{link}</link>"
            f"<guid>{link}</guid><pubDate>{date}</pubDate><category>retries</category>"
            f"<description>{escape(_PARAGRAPH.format(number) * paragraphs)}</description></item>"
        )

    items = "\n".join(map(item, reversed(range(first, entries))))
    return (
        '<?xml version="1.0" encoding="utf-8"?><rss version="2.0"><channel><title>Blog</title>'
        f"<link>{site}/</link>{items}</channel></rss>"
    )


def folder(path, site, files):
    """Markdown files of about 1,200 words, each with a summary."""
    path.mkdir()
    for number in range(files):
        body = f"A *retry* is not a repair, says [part {number}](/read/). Read first.\n\n" * 110
        front = f"title: Part {number} {path.name}\nurl: {site}/{path.name}/{number}/"
        (path / f"{number:05}.md").write_text(f"---\n{front}\nsummary: Read first.\n---\n\n{body}")
    return path
