"""A blog behind a lossy proxy, real or stand-in, and what its owner sees and does there."""

import hmac
import json
import time
from base64 import urlsafe_b64encode
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from html import unescape
from types import SimpleNamespace

import httpx

from postonce.clock import iso
from postonce_sandbox.internet import Internet
from postonce_sandbox.server import Server
from tests.support.harness import Clock
from tests.support.lossy_proxy import LossyProxy
from tests.support.servers import free_ports
from tests.support.servers.ghost import ghost
from tests.support.servers.wordpress import wordpress
from tests.unit.platforms.rig import picture

STATES = {"publish": "published", "future": "scheduled"}


class Owner:
    """Uses the blog's API directly, past the proxy and with none of postonce's code."""

    def __init__(self, server, proxy, client, stand_in):
        self.server, self.proxy, self.client, self.stand_in = server, proxy, client, stand_in
        self._known = 0

    @property
    def settings(self):
        site = self.server.address.removeprefix("http://")
        return {"platform": self.name, "server": self.server.address, "account": site}

    def reset(self):
        for post in self.posts():
            self.delete(post)
        self.proxy.mishaps, self.proxy.publishes = [], publishes
        self.proxy.deliver_late()
        self._known = len(self.server.published())

    def publications(self, expected=1):
        """The title of each post as it became public. Ghost's webhooks take a moment."""
        wait_until(lambda: len(self.server.published()) >= self._known + expected)
        return self.server.published()[self._known :]

    def pause(self):
        """Lets a second pass on the blog, which is the precision of its timestamps."""
        (self.stand_in.clock if self.stand_in else time).sleep(1.05)

    def reach_time_of(self, post):
        if self.stand_in:
            post = self.stand_in.entries[post.id]
            post.dated = post.post.public_at = self.stand_in.clock.now()
        else:
            self._bring_forward(post)


class WordpressOwner(Owner):
    name, start = "wordpress", staticmethod(wordpress)

    def api(self, method, route, body=None, user=None, **query):
        login = tuple((user or self.server.owner).values())
        params = {"rest_route": f"/wp/v2/{route}", "context": "edit", **query}
        answer = self.client.request(method, "index.php", params=params, json=body, auth=login)
        return answer.raise_for_status().json()

    def posts(self):
        every = "publish,future,draft,pending,private,trash"
        listed = self.api("GET", "posts", status=every, orderby="id", order="asc", per_page=100)
        return [self._seen(post) for post in listed]

    def write(self, title, html, *, public=True):
        body = {"title": title, "content": html, "status": "publish" if public else "draft"}
        # An author, as which postonce signs in, cannot see anybody else's drafts.
        user = None if public else self.server.credentials
        return self._seen(self.api("POST", "posts", body, user))

    def unpublish(self, post):
        self.api("POST", f"posts/{post.id}", {"status": "draft"})

    def trash(self, post):
        self.api("DELETE", f"posts/{post.id}")

    def retitle(self, post, title):
        self.api("POST", f"posts/{post.id}", {"title": title})

    def add_tag(self, post, name):
        tag = self.api("POST", "tags", {"name": name})["id"]
        self.api("POST", f"posts/{post.id}", {"tags": [*post.data["tags"], tag]})

    def remove_cover(self, post):
        self.api("POST", f"posts/{post.id}", {"featured_media": 0})

    def choose_cover(self, post, alt):
        answer = self.client.post(
            "index.php",
            params={"rest_route": "/wp/v2/media"},
            data={"slug": "own", "alt_text": alt},
            files={"file": ("own.jpg", picture(), "image/jpeg")},
            auth=tuple(self.server.owner.values()),
        )
        chosen = answer.raise_for_status().json()["id"]
        self.api("POST", f"posts/{post.id}", {"featured_media": chosen})

    def add_paywall(self, post):
        self.api(
            "POST", f"posts/{post.id}", {"content": f"{post.html}<!-- wp:jetpack/paywall /-->"}
        )

    def delete(self, post):
        self.api("DELETE", f"posts/{post.id}", force="true")

    def tags(self, post):
        return {unescape(self.api("GET", f"tags/{id}")["name"]) for id in post.data["tags"]}

    def cover_alt(self, post):
        media = self.api("GET", "media", per_page=100)
        return next((m["alt_text"] for m in media if m["id"] == post.data["featured_media"]), None)

    def _bring_forward(self, post):
        """Moves it and its cron event into the past. Nothing runs that event by itself."""
        self.server.php(
            f"$wpdb->update($wpdb->posts, ['post_date_gmt' => gmdate('Y-m-d H:i:s', time() - 1)],"
            f" ['ID' => {post.id}]); wp_clear_scheduled_hook('publish_future_post', [{post.id}]);"
            f" wp_schedule_single_event(time() - 1, 'publish_future_post', [{post.id}]);"
        )

    def _seen(self, post):
        return SimpleNamespace(
            id=str(post["id"]),
            status=STATES.get(post["status"], post["status"]),
            title=unescape(post["title"]["raw"]),
            slug=post["slug"],
            url=post["link"],
            html=post["content"]["raw"],
            canonical=post["meta"]["canonical"],
            at=datetime.fromisoformat(post["date_gmt"]).replace(tzinfo=UTC),
            data=post,
        )


class GhostOwner(Owner):
    name, start = "ghost", staticmethod(ghost)

    def api(self, method, path, post=None, **query):
        def encoded(data):
            return urlsafe_b64encode(data).rstrip(b"=")

        (id, secret), now = self.server.owner["token"].split(":"), int(time.time()) + 3600
        parts = {"alg": "HS256", "kid": id}, {"iat": now, "exp": now + 300, "aud": "/admin/"}
        signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
        signature = encoded(hmac.digest(bytes.fromhex(secret), signed, "sha256"))
        answer = self.client.request(
            method,
            f"ghost/api/admin/posts/{path}",
            params={"formats": "html", **query} if method != "DELETE" else None,
            json=post and {"posts": [post]},
            headers={"Authorization": b"Ghost " + signed + b"." + signature},
        ).raise_for_status()
        return [self._seen(each) for each in answer.json()["posts"]] if answer.content else None

    def posts(self):
        return self.api("GET", "", limit=100, order="id asc")

    def write(self, title, html, *, public=True):
        card = {"type": "html", "version": 1, "html": html}
        lexical = json.dumps({"root": {"type": "root", "version": 1, "children": [card]}})
        status = "published" if public else "draft"
        return self.api("POST", "", {"title": title, "lexical": lexical, "status": status})[0]

    def unpublish(self, post):
        self._change(post, status="draft")

    def retitle(self, post, title):
        self._change(post, title=title)

    def add_paywall(self, post):
        self.add_card(post, {"type": "paywall"})

    def add_tag(self, post, name):
        self._change(post, tags=[{"name": each} for each in (*self.tags(post), name)])

    def remove_cover(self, post):
        self._change(post, feature_image=None)

    def choose_cover(self, post, alt):
        url = f"{self.server.address}/content/images/own.jpg"
        self._change(post, feature_image=url, feature_image_alt=alt)

    def add_card(self, post, card):
        (now,) = self.api("GET", f"{post.id}/", formats="html,lexical")
        document = json.loads(now.data["lexical"])
        document["root"]["children"].append(card | {"version": 1})
        self._change(post, lexical=json.dumps(document))

    def delete(self, post):
        self.api("DELETE", f"{post.id}/")

    trash = delete

    def tags(self, post):
        return {tag["name"] for tag in post.data["tags"]}

    def cover_alt(self, post):
        if not post.data["feature_image"]:
            return None
        assert post.data["feature_image"].startswith(f"{self.server.address}/content/images/")
        return post.data["feature_image_alt"] or ""  # Ghost stores an empty one as null.

    def _bring_forward(self, post):
        self._change(post, published_at=iso(time.time() + 2))
        wait_until(lambda: self.posts()[0].status == "published")

    def _change(self, post, **fields):
        (now,) = self.api("GET", f"{post.id}/")
        self.api("PUT", f"{post.id}/", fields | {"updated_at": now.data["updated_at"]})

    def _seen(self, post):
        named = {name: post[name] for name in ("id", "status", "title", "slug", "url", "html")}
        at = post["published_at"] and datetime.fromisoformat(post["published_at"])
        return SimpleNamespace(**named, canonical=post["canonical_url"], at=at, data=post)


OWNERS = {owner.name: owner for owner in (WordpressOwner, GhostOwner)}


@contextmanager
def blog_on(platform, folder=None):
    """Gives the owner of a new blog: the real program in `folder`, or else the stand-in."""
    (port,) = free_ports(1)
    with ExitStack() as stack:
        if folder:
            stand_in, server = None, stack.enter_context(OWNERS[platform].start(folder, port))
        else:
            stand_in = Internet(Clock(time.time()))[platform]
            server = stack.enter_context(_served(stand_in, f"127.0.0.1:{port}"))
        proxy = stack.enter_context(LossyProxy(server.upstream, publishes, port))
        address = httpx.URL(server.address)
        client = httpx.Client(
            base_url=server.upstream + address.path,
            headers={"Host": address.netloc.decode()},
            timeout=60,
            trust_env=False,
            verify=False,
        )
        yield OWNERS[platform](server, proxy, stack.enter_context(client), stand_in)


@contextmanager
def _served(stand_in, site):
    def published():
        now = stand_in.clock.now()
        public = (post for post in stand_in.posts if post.public_at <= now)
        return [[*post.earlier_texts, post.text][0].partition("\n")[0] for post in public]

    login = stand_in.enrol({"account": site})
    with closing(Server(stand_in.handle)) as server:
        yield SimpleNamespace(
            address=f"http://{site}",
            upstream=server.url,
            owner=login,
            credentials=login,
            published=published,
            emailed=lambda: [(title, "") for title in stand_in.emailed],
        )


def _change_in(request):
    if not ("/posts" in str(request.url) and request.method in ("POST", "PUT")):
        return {}
    body = json.loads(request.content)
    return body.get("posts", [body])[0]


def publishes(request):
    return _change_in(request).get("status") in ("publish", "published", "scheduled")


def creates_draft(request):
    return "title" in _change_in(request) and _change_in(request).get("status") == "draft"


def edits(request):
    return bool(_change_in(request)) and "status" not in _change_in(request)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
