"""Gives a ledger a long past or a large stock quickly, by copying the items of one article."""

import json
import re
import time

from postonce.clock import HOUR

_TIME = re.compile(r'(?<=":)\d{10}(?=[.,}])')


class Copies:
    """Each is `apart` seconds further from now: back for what is past, on for what is to come."""

    def __init__(self, items, article, apart, now):
        own = list(items.partition(f"article#{article}"))
        document = json.loads(own[0]["document"])
        effects = (row for key in document["effects"] for row in items.partition(f"effect#{key}"))
        self._rows, self._article, self._title = [*own, *effects], article, document["title"]
        self._apart, self._now, self._count = int(apart), now, 1

    @property
    def last_title(self):
        return self._title_of(self._count - 1)

    def up_to(self, count):
        """The rows that it takes to have so many articles, the original included."""
        numbers, self._count = range(self._count, count), count
        return (self._copy(row, number) for number in numbers for row in self._rows)

    def _title_of(self, number):
        return f"{self._title} {number:05}"

    def _copy(self, row, number):
        def moved(at):
            return at + number * (self._apart if at > self._now else -self._apart)

        another = f"{self._article}-{number}"
        document = _TIME.sub(lambda at: str(moved(int(at[0]))), row["document"])
        document = document.replace(self._title, self._title_of(number))
        return row | {
            "pk": row["pk"].replace(self._article, another),
            "document": document.replace(self._article, another),
            **({"at": moved(row["at"])} if "at" in row else {}),
        }


class Past:
    """Articles an hour apart, each posted on every account of a `Deployment`."""

    def __init__(self, stack):
        stack.submit(stack.article())
        with stack.function("publish") as publish:
            effects = publish.invoke().answer["effects"]
        assert {effect["state"] for effect in effects} == {"published"}
        self._copies = Copies(stack.runtime.stores.items, effects[0]["article"], HOUR, time.time())
        self._cloud, self._accounts = stack.cloud, len(effects)

    def grow_to(self, effects):
        self._cloud.store(self._copies.up_to(effects // self._accounts))
