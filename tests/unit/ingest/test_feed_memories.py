"""A large feed's memory takes flat storage, and outlives crashes, races and a restored table."""

import itertools

import pytest

from postonce.model.reasons import Code
from tests.unit.ingest.blog import FEED, LATER, OLD, Blog, entry

ARCHIVE = [entry(f"old-{number}", at=OLD.at - number) for number in range(40)]
"""Too many to be remembered inside the feed's state."""
A, B, C = map(entry, ("apples", "bridges", "clouds"))


@pytest.fixture
def blog(stack):
    blog = Blog(stack)
    blog.show(*ARCHIVE)
    return blog


def stored(stack):
    found = stack.aws("s3").list_objects_v2(Bucket=stack.names.bucket, Prefix="sources/")
    return [each["Size"] for each in found["Contents"]]


def table_as_it_is(stack):
    """Gives a function that takes the table back to now, and leaves the bucket alone."""
    dynamodb, table = stack.aws("dynamodb"), {"TableName": stack.names.table}
    then = dynamodb.scan(**table)["Items"]

    def restore():
        for item in dynamodb.scan(**table)["Items"]:
            dynamodb.delete_item(**table, Key={"pk": item["pk"], "sk": item["sk"]})
        for item in then:
            dynamodb.put_item(**table, Item=item)

    return restore


def test_storage_does_not_grow_with_the_number_of_changes(blog):
    sizes = []
    for number in range(6):
        blog.show(ARCHIVE[0].but(words=f"Reworded {number} times."), *ARCHIVE[1:])
        sizes.append(stored(blog.stack))
    assert len(sizes[-1]) == 2
    assert sum(sizes[-1]) <= sum(sizes[1])
    assert blog.outcome == (0, 0)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_crash_as_the_memory_is_written_loses_and_repeats_nothing(blog, when):
    def hook(at, name, request):
        if (at, name) == (when, "s3.put_object"):
            blog.stack.kill_at(0)
            blog.stack.hook(at, name, request)

    blog.show(A, *ARCHIVE)
    blog.stack.hook = hook
    assert blog.show(B, A, *ARCHIVE)["status"] == "killed"
    blog.show(C, B, A, *ARCHIVE)
    assert blog.outcome == (3, 0)


@pytest.mark.parametrize("overtaken_by", [1, 2, 3])
def test_a_run_that_writes_its_memory_late_loses_and_repeats_nothing(stack, overtaken_by):
    blog = Blog(stack)
    blog.configure(chat=LATER)
    blog.show(*ARCHIVE)
    versions = (A.but(title=f"On apples, take {number}") for number in itertools.count())

    def hook(when, name, request):
        if (when, name) == ("before", "s3.put_object"):
            for _ in range(overtaken_by):
                stack.meanwhile(lambda: blog.show(B, next(versions), *ARCHIVE))
            stack.hook = None

    stack.hook = hook
    blog.show(A, *ARCHIVE)
    blog.show(C, B, next(versions), *ARCHIVE)
    stack.live_through(1)
    assert blog.outcome == (3, 0)
    assert f"take {overtaken_by}" in blog.posts[0]


def test_a_restored_table_catches_up_although_its_memory_has_been_overwritten(stack):
    blog = Blog(stack)
    blog.configure(chat=LATER)
    blog.show(*ARCHIVE)
    blog.show(B, A, *ARCHIVE)
    restore, edited = table_as_it_is(stack), A.but(title="On apples, again")
    blog.show(edited, *ARCHIVE)
    blog.show(C, edited, *ARCHIVE)
    restore()
    blog.fire()
    stack.live_through(1)
    assert [post.splitlines()[0] for post in blog.posts] == ["On apples, again", "On clouds"]
    assert [(each.title, each.code) for each in blog.held] == [(B.title, Code.WITHDRAWN)]


def lose_memories(stack, damaged=False):
    s3, bucket = stack.aws("s3"), {"Bucket": stack.names.bucket}
    for each in s3.list_objects_v2(**bucket, Prefix="sources/")["Contents"]:
        if damaged:
            s3.put_object(**bucket, Key=each["Key"], Body=b'{"seen": [')
        else:
            s3.delete_object(**bucket, Key=each["Key"])


@pytest.mark.parametrize("mishap", ["missing", "damaged", "missing, and the feed moves"])
def test_a_lost_memory_stops_no_feed_and_what_may_be_new_is_held(stack, mishap):
    blog, url, other = Blog(stack), FEED, "https://other.example/feed"
    recent, elsewhere = entry("recent"), entry("elsewhere", link="https://other.example/1")
    blog.configure({"blog": {"feed": url}, "other": {"feed": other}})
    blog.serve(url=other)
    blog.show(recent, *ARCHIVE)
    blog.show(A, recent, *ARCHIVE)
    lose_memories(stack, damaged=mishap == "damaged")
    if "moves" in mishap:
        url = f"{FEED}.xml"
        blog.configure({"blog": {"feed": url}, "other": {"feed": other}})
    blog.serve(elsewhere, url=other)
    blog.show(B, A, recent, *ARCHIVE, url=url)
    blog.show(C, B, A, recent, *ARCHIVE, url=url)
    assert [post.splitlines()[0] for post in blog.posts] == [A.title, elsewhere.title, C.title]
    assert sorted(each.title for each in blog.held) == [B.title, recent.title]
