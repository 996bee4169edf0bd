"""Writes to a local ledger that share a commit: each all or nothing, and none lost in silence."""

import threading

import pytest

from postonce.storage.conditions import NO_ITEM
from postonce.storage.errors import Conflict, StorageError
from postonce.storage.items import Put
from postonce_client.local import shared_commits
from postonce_client.local.database import Database
from postonce_client.local.folders import Folders
from postonce_client.local.items import SqliteItems
from tests.support.sqlite_stack import SqliteStack


@pytest.fixture(autouse=True)
def _never_cut_short(monkeypatch):
    monkeypatch.setattr(shared_commits, "HOLD_SECONDS", 600)


@pytest.fixture
def folders(tmp_path):
    Database(folders := Folders(tmp_path / "data", tmp_path / "state")).create()
    return folders


@pytest.fixture
def database(folders):
    return Database(folders)


def put(database, *names):
    SqliteItems(database).write(*(Put(("item", name), {}, NO_ITEM) for name in names))


def names(database):
    return [row["sk"] for row in SqliteItems(database).partition("item")]


def commits(database):
    with database.reading() as connection:
        return connection.execute("SELECT commits FROM home").fetchone()[0]


def test_nobody_else_sees_the_writes_until_they_are_on_disk(database, folders):
    with database.sharing_commits():
        put(database, "a")
        put(database, "b")
        seen = []
        (thread := threading.Thread(target=lambda: seen.append(names(database)))).start()
        thread.join()
        assert (names(database), names(Database(folders)), *seen) == (["a", "b"], [], [])
    assert names(Database(folders)) == ["a", "b"]
    assert database.pinned_id() == database.id()


def test_a_failed_write_undoes_itself_alone_even_if_it_ends_the_block(database):
    def write():
        with database.sharing_commits():
            put(database, "a")
            put(database, "b", "a")

    with pytest.raises(Conflict):
        write()
    assert names(database) == ["a"]


def test_a_long_block_gives_other_writers_their_turn(database, folders, monkeypatch):
    monkeypatch.setattr(shared_commits, "HOLD_SECONDS", -1)
    monkeypatch.setattr(shared_commits.time, "sleep", lambda _: put(Database(folders), "between"))
    with database.sharing_commits():
        put(database, "a")
        put(database, "c")
    assert names(database) == ["a", "between", "c"]


def test_writes_that_a_full_disk_undid_are_never_reported_as_stored(database):
    def write():
        with database.sharing_commits():
            put(database, "a")
            with database.reading() as connection:
                connection.execute("PRAGMA max_page_count = 1")
            with pytest.raises(StorageError, match="full"):
                SqliteItems(database).write(Put(("item", "large"), {"text": "x" * 100_000}))
            with database.reading() as connection:
                connection.rollback()  # SQLite may or may not have done this by itself.
            with pytest.raises(StorageError, match="undone"):
                put(database, "b")

    with pytest.raises(StorageError, match="undone"):
        write()
    put(database, "c")
    assert names(database) == ["c"]


def test_a_submission_is_one_commit_which_comes_before_the_writer_is_woken(mocked_aws, tmp_path):
    stack = SqliteStack(tmp_path)
    stack.sharing_commits = stack.database.sharing_commits
    stack.configure(sky="bluesky", toot="mastodon")
    stack.submit()
    before, at_waking = commits(stack.database), []

    def hook(when, name, request):
        if (when, name) == ("before", "events.put_events"):
            at_waking.append(commits(Database(Folders(tmp_path / "data", tmp_path / "state"))))

    stack.hook = hook
    tips = ({"title": f"Tip {n}", "url": f"https://blog.example/{n}/"} for n in range(20))
    assert len(stack.submit(*tips)["articles"]) == 20
    assert at_waking == [commits(stack.database)] == [before + 1]


def test_the_ledger_is_not_locked_while_a_submission_waits_for_a_page(
    mocked_aws, tmp_path, monkeypatch
):
    stack = SqliteStack(tmp_path)
    stack.sharing_commits = stack.database.sharing_commits
    source = {"queue": True, "hold": True, "body_from_page": True}
    stack.configure({"sources": {"queue": source}}, dev="devto")
    answer, other = stack.internet.pages.handle, Folders(tmp_path / "data", tmp_path / "state")
    monkeypatch.setattr("postonce_client.local.database.BUSY_SECONDS", 0)

    def handle(request):
        put(Database(other), request.url.path)
        return answer(request)

    monkeypatch.setattr(stack.internet.pages, "handle", handle)
    tips = ({"title": f"Tip {n}", "url": f"https://blog.example/{n}"} for n in range(2))
    stack.submit(*(tip | {"body": None} for tip in tips))
    assert names(stack.database) == ["/0", "/1"]
