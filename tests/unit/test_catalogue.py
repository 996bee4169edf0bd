"""The catalogue keeps up with the ledger, and reads finished effects once and only as needed."""

from itertools import islice

import pytest
from msgspec.structs import replace

from postonce.clock import DAY, HOUR
from postonce.errors import InputError
from postonce.ledger.effects import Effects
from postonce.model.transitions import Change
from postonce_client import naming
from postonce_client.catalogue import Catalogue
from postonce_client.reader import Reader
from tests.unit.health.person import articles, person

__all__ = ["person"]


def listed(catalogue, client):
    found = catalogue.latest(client.snapshot(client.config()))
    return {each.title: each.effects[0] for each in found}


@pytest.fixture
def read(monkeypatch):
    """The finished effects that have been read. The catalogue takes small steps."""
    found, finished = [], Reader.finished

    def counted(*given, **named):
        found.extend(effects := finished(*given, **named))
        return effects

    monkeypatch.setattr(Reader, "finished", counted)
    monkeypatch.setattr("postonce_client.catalogue.FIRST_ARTICLES", 2)
    monkeypatch.setattr("postonce_client.catalogue.FIRST_EFFECTS", 2)
    return found


def publish_daily(stack, count):
    for article in articles(count):
        stack.submit(article, to=["it"])
        stack.settle()
        stack.advance(DAY)


def test_only_what_has_changed_is_read_again(stack, person, read):
    stack.configure(it="slack")
    stack.submit(*articles(5))
    stack.settle()
    stack.advance(HOUR)
    client = person.client
    catalogue = Catalogue(client)
    assert list(listed(catalogue, client)) == [f"Part {n}" for n in (4, 3, 2, 1, 0)]
    read.clear()
    stack.retract(stack.effects()[0])
    assert listed(catalogue, client)["Part 0"].state == "retracted"
    assert len(read) == 1


def test_the_latest_articles_are_found_without_reading_the_old_ones(stack, person, read):
    stack.configure(it="slack")
    publish_daily(stack, 16)
    stack.repost()
    stack.settle()
    client = person.client
    snapshot = client.snapshot(client.config())
    latest = islice(Catalogue(client).latest(snapshot), 2)
    assert [each.title for each in latest] == ["Part 15", "Part 14"], "a repost dates nothing"
    assert len(read) < 14
    assert [each.title for each in Catalogue(client).latest(snapshot, "example/2")] == ["Part 2"]
    assert list(listed(Catalogue(client), client)) == [f"Part {n}" for n in reversed(range(16))]
    read.clear()
    assert len(Catalogue(client).since(snapshot, snapshot.now - 2.5 * DAY)) == len(read) == 3


def test_a_post_that_was_reserved_long_ago_stands_at_its_date(stack, person, read):
    stack.configure(it="slack", site={"platform": "devto", "delay": "9d", "reserve": "10d"})
    stack.submit(to=["site"])
    stack.settle()
    publish_daily(stack, 4)
    client = person.client
    snapshot = client.snapshot(client.config())
    assert next(Catalogue(client).latest(snapshot)).title == "Once is enough"
    assert Catalogue(client).since(snapshot, snapshot.now)[0].title == "Once is enough"


def test_an_effect_that_finishes_without_a_new_time_is_noticed(stack, person):
    stack.configure(it={"platform": "slack", "at": "18:00"})
    stack.submit()
    stack.advance(HOUR)
    client = person.client
    catalogue = Catalogue(client)
    listed(catalogue, client)
    stack.ledger.effects.amend(stack.effect().key, lambda each: Change(replace(each, due=None)))
    assert listed(catalogue, client)["Once is enough"].due is None


def test_a_search_for_something_rare_reads_only_its_posts(stack, person, read, monkeypatch):
    monkeypatch.setattr("postonce_client.catalogue.MOST_BY_TITLE", 2)
    stack.configure(it="slack")
    stack.submit(title="Crème brûlée", url="https://blog.example/sweets/one/")
    stack.settle()
    publish_daily(stack, 4)
    client = person.client
    catalogue = Catalogue(client)

    def found(search):
        return [each.title for each in catalogue.latest(client.snapshot(client.config()), search)]

    assert found("BRULEE") == found("sweets creme") == ["Crème brûlée"]
    assert found("custard") == []
    stack.submit(title="Crème brûlée, a custard", url="https://blog.example/sweets/one/")
    assert len(found("custard")) == 1
    assert read == []
    assert found("part") == [f"Part {n}" for n in (3, 2, 1, 0)]
    assert found(stack.posts("slack")[1].url) == ["Part 0"]


def test_a_part_of_an_old_name_is_found_without_the_posts_between(stack, person, monkeypatch):
    stack.configure(it="slack")
    stack.submit(title="Crème brûlée", url="https://blog.example/sweet/")
    stack.settle()
    key = stack.effect().key
    stack.repost()
    stack.settle()
    publish_daily(stack, 4)
    monkeypatch.setattr(naming, "RECENT", 1)
    listed, limits = Effects.listed, []

    def counted(self, listing, **bounds):
        limits.extend([bounds.get("limit")] * (listing == "done"))
        return listed(self, listing, **bounds)

    monkeypatch.setattr(Effects, "listed", counted)
    for words in ("brûlée", "it brûlée", "it:sweet", key[2:-3]):
        assert [each.key for each in person.client.lookup(words)] == [key, f"{key}:1001"]
    assert [each.key for each in person.client.lookup(f"{key[-8:]}:1001")] == [f"{key}:1001"]
    with pytest.raises(InputError, match="No post matches"):
        person.client.lookup("custard")
    assert set(limits) == {1}


@pytest.mark.parametrize("most_by_title", [0, 100])
def test_a_search_finds_the_same_by_titles_as_by_posts(stack, person, monkeypatch, most_by_title):
    monkeypatch.setattr("postonce_client.catalogue.MOST_BY_TITLE", most_by_title)
    stack.configure(it="slack")
    stack.submit(id="one", title="Custard", url="https://blog.example/one/")
    stack.settle()
    client, posted = person.client, stack.effect().url
    catalogue = Catalogue(client)

    def found(search):
        return [each.title for each in catalogue.latest(client.snapshot(client.config()), search)]

    assert found("custard") == ["Custard"]
    stack.advance(DAY)
    stack.submit(id="one", title="Flan", url="https://blog.example/moved/")
    stack.submit(title=f"About {posted}", url="https://blog.example/two/")
    assert found("flan") == found("custard moved") == ["Custard"]
    assert found(posted) == [f"About {posted}", "Custard"]
