"""`postonce post`, and images that are files, through the sandbox's functions and their roles."""

from io import BytesIO

import pytest
from PIL import Image

from postonce_client.client import Client
from tests.support.photos import COLOURS, photo

CONFIG = """\
[destinations.page]
platform = "facebook"

[destinations.dev]
platform = "devto"
"""


@pytest.fixture
def uploads(monkeypatch):
    """The size of each image that the client uploads."""
    sizes, ask = [], Client._ask

    def counting(self, function, event):
        sizes.extend([len(event["data"])] if event["action"] == "upload" else [])
        return ask(self, function, event)

    monkeypatch.setattr(Client, "_ask", counting)
    return sizes


def posts_with(sandbox, words):
    sandbox.settle()
    return [post for post in sandbox.internet["facebook"].posts if words in post.text]


def test_photos_past_lambdas_limit_arrive_upright_without_their_place(
    postonce, sandbox, tmp_path, uploads
):
    flags = []
    for colour in COLOURS:
        data = photo(colour, (3200, 2400), noisy=True) if colour == "red" else photo(colour)
        (tmp_path / f"{colour}.jpg").write_bytes(data)
        flags += "--image", f"{colour}.jpg", "--alt", colour
    assert (tmp_path / "red.jpg").stat().st_size > 6 * 2**20
    assert postonce("post", "Four birds", *flags).out.startswith("new: Four birds")
    again = postonce("post", *flags, piped="Four birds\r\n")
    assert "nothing new is posted" in again.out
    assert "postonce repost note-" in again.out
    assert len(uploads) == 4
    (post,) = posts_with(sandbox, "Four birds")
    assert [each["alt"] for each in post.data["photos"]] == list(COLOURS)
    for each in post.data["photos"]:
        shown = Image.open(BytesIO(each["data"]))
        assert shown.width < shown.height
        assert not shown.getexif()


def test_a_folders_images_are_uploaded_once(postonce, sandbox, tmp_path, article, uploads):
    images = [{"src": "my cover.jpg", "alt": "One"}, "../two.jpg"]
    article("posts/a.md", title="From a folder", url="https://example.com/own/", images=images)
    (tmp_path / "posts/my cover.jpg").write_bytes(photo("white"))
    (tmp_path / "two.jpg").write_bytes(photo("black"))
    for url in ("https://example.com/own/my%20cover.jpg", "https://example.com/two.jpg"):
        sandbox.internet.pages.deploy(url, None)
    assert postonce("submit", "posts", "--to", "page").status == 0
    assert "known already" in postonce("submit", "posts", "--to", "page").out
    assert len(uploads) == 2
    (post,) = posts_with(sandbox, "From a folder")
    assert [each["alt"] for each in post.data["photos"]] == ["One", ""]


def test_an_articles_preview_shows_its_local_image_and_where_it_cannot_go(
    postonce, tmp_path, article
):
    (tmp_path / "a.jpg").write_bytes(photo())
    path = article(url=None, id="a", image="a.jpg", image_alt="A bird")
    out = postonce("preview", path, "--to", "bluesky,devto").out
    assert "a.jpg (alt: A bird)" in out
    assert "Note: Left out image 1: the platform takes only a public address" in out


@pytest.mark.parametrize("key", ["src", "path", "file"])
def test_a_listed_image_is_found_under_each_usual_key(postonce, tmp_path, article, key):
    (tmp_path / "a.jpg").write_bytes(photo())
    path = article(url=None, id="a", images=[{key: "a.jpg", "alt": "A bird"}])
    assert "a.jpg (alt: A bird)" in postonce("preview", path, "--to", "bluesky").out


def test_post_itself_says_what_is_left_out(postonce, sandbox, tmp_path):
    (tmp_path / "a.jpg").write_bytes(photo())
    err = postonce("post", "A wound", "--image", "a.jpg", "--content-warning", "Blood").err
    assert "page: Left out the image, which is marked as sensitive." in err
    assert "a.jpg has no alt text" in err


def test_at_sets_the_time_once(postonce, sandbox):
    assert postonce("post", "Later on", "--at", "2h").status == 0
    assert "postonce reschedule note-" in postonce("post", "Later on", "--at", "now").out
    assert not posts_with(sandbox, "Later on")
    sandbox.advance(2 * 3600 + 60)
    sandbox.invoke("publish")
    assert "nothing new" in postonce("post", "Later on", "--at", "2020-01-01 09:00").out
    assert len(posts_with(sandbox, "Later on")) == 1


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "The note is empty"),
        (["Hi", "--image", "gone.jpg"], "gone.jpg: No such file"),
        (["Hi", "--image", "phone.heic"], "HEIC photo"),
        (["Hi", "--alt", "A bird"], "after its --image"),
        (["Hi", *["--image", "phone.heic"] * 5], "at most 4 images"),
        (["Hi", "--at", "soon"], "is not a time"),
        (["Hi", "--to", "dev"], "no notes"),
        (["Hi\x1b[0m"], "U+001B"),
        (["phone.heic"], "is a file"),
    ],
)
def test_bad_input_names_its_cause(postonce, sandbox, tmp_path, words, said):
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100))
    result = postonce("post", *words)
    assert (result.status, said in result.err) == (2, True), result.err
    assert not posts_with(sandbox, "Hi")


def test_a_preview_needs_no_home_and_says_what_is_left_out(postonce, tmp_path):
    (tmp_path / "a.jpg").write_bytes(photo())
    flags = "--image", "a.jpg", "--alt", "A bird", "--to", "bluesky,slack,devto", "--preview"
    out = postonce("post", "Look #here", *flags).out
    assert "│ Look #here" in out
    assert "a.jpg (alt: A bird)" in out
    assert "only a public address" in out
    assert "devto: no post. It takes whole articles" in out
