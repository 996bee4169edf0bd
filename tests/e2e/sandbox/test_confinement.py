"""What a function or a command can reach from inside the sandbox, and how faults arrive there."""

import time
import tomllib
from contextlib import closing

import httpx
import pytest
from botocore.exceptions import ClientError

from postonce import config as configuration
from postonce.aws.ssm import ParameterSecrets
from postonce.config.deployed import CONFIG_KEY
from postonce.delivery.vault import Vault
from postonce.errors import InputError
from postonce.handlers import guard
from postonce_sandbox.internet import Fault
from postonce_sandbox.server import Server


def web(sandbox):
    return httpx.Client(transport=guard.outside(sandbox.environment).web_transport())


def platforms(sandbox):
    return httpx.Client(transport=guard.outside(sandbox.environment).platform_transport())


def uploaded(sandbox):
    return sandbox.aws("s3").get_object(Bucket=sandbox.names.bucket, Key=CONFIG_KEY)["Body"].read()


def message(sandbox):
    """A request that posts on Telegram, with the credentials that the sandbox stored."""
    chat = configuration.parse(uploaded(sandbox)).destinations["chat"]
    token = Vault(ParameterSecrets(sandbox.aws, "postonce")).open(chat)["token"]
    url = f"https://api.telegram.org/bot{token}/sendMessage"
    return url, {"chat_id": chat.account, "text": "Grüße"}


@pytest.fixture
def elsewhere():
    """A loopback server that is not the sandbox, and the requests that it got."""
    requests = []
    with closing(
        Server(lambda r: requests.append(r) or httpx.Response(200, text="real"))
    ) as server:
        yield server.url, requests


def test_aws_clients_reach_the_sandbox_whatever_else_is_set(start, elsewhere, monkeypatch):
    url, requests = elsewhere
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_DYNAMODB", "HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_PROFILE", "production")
    monkeypatch.setenv("AWS_USE_FIPS_ENDPOINT", "true")
    with start() as sandbox:
        monkeypatch.setenv("AWS_PROFILE", "production")
        leftover = {"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": "real", "AWS_REGION": "eu-west-1"}
        runtime = guard.enter("publish", sandbox.environment | leftover)
        assert runtime.aws("dynamodb").list_tables()["TableNames"] == [sandbox.names.table]
        assert runtime.aws("s3", endpoint_url="https://a.invalid").meta.endpoint_url == sandbox.url
        signed = runtime.aws("s3").generate_presigned_url("list_buckets")
        assert "X-Amz-Credential=sandbox%2F" in signed
    assert requests == []


def test_a_destination_is_connected_and_anyone_can_count_its_posts(sandbox):
    url, body = message(sandbox)
    assert platforms(sandbox).post(url, json=body).json()["ok"]
    posts = httpx.get(f"{sandbox.url}/_sandbox/posts", trust_env=False).json()
    assert [post["text"] for post in posts["telegram"]] == ["Grüße"]


def test_anyone_can_lose_one_answer_of_a_configured_platform(sandbox):
    lose = f"{sandbox.url}/_sandbox/lose-answer"
    refused = httpx.post(lose, content="chat", trust_env=False)
    assert (refused.status_code, refused.text) == (400, "POST one of these names: telegram\n")
    assert httpx.post(lose, content="telegram", trust_env=False).is_success
    url, body = message(sandbox)
    with pytest.raises(httpx.ReadTimeout):
        platforms(sandbox).post(url, json=body)
    assert platforms(sandbox).post(url, json=body).is_success
    assert len(sandbox.posts()["telegram"]) == 2


@pytest.mark.parametrize(
    ("mishap", "error", "posts"),
    [
        ("unreachable", httpx.ConnectError, 0),
        ("request lost", httpx.ReadTimeout, 0),
        ("response lost", httpx.ReadTimeout, 1),
    ],
)
def test_a_fault_arrives_as_the_same_kind_of_error(sandbox, mishap, error, posts):
    sandbox.internet.faults.append(Fault(platform="telegram", mishap=mishap))
    url, body = message(sandbox)
    with pytest.raises(error):
        platforms(sandbox).post(url, json=body)
    assert len(sandbox.internet["telegram"].posts) == posts


def test_a_host_with_no_stand_in_is_unreachable_by_request_and_by_socket(sandbox):
    with pytest.raises(httpx.ConnectError, match="no stand-in"):
        platforms(sandbox).get("https://api.invalid/")
    hosts = []
    sandbox.internet.platform_at = hosts.append
    with pytest.raises(OSError), guard.outside(sandbox.environment).open_socket("wss://r.invalid"):
        pass
    assert set(hosts) == {"r.invalid"}


def test_mail_for_an_smtp_server_goes_to_the_stand_in(start, config):
    config.write_text(
        '[destinations.mail]\nplatform = "email"\nsmtp = "mail.invalid:465"\n'
        'recipients = "reader@example.com"\n'
    )
    with (
        start() as sandbox,
        guard.outside(sandbox.environment).open_socket("smtps://mail.invalid:465") as server,
    ):
        server.send("MAIL FROM:<news@ada.example>\r\n")
        assert server.receive(30) == "530 5.7.0 Authentication required"


def test_loopback_is_reached_directly(sandbox, elsewhere):
    assert (
        platforms(sandbox).get(elsewhere[0]).text == web(sandbox).get(elsewhere[0]).text == "real"
    )


def test_pages_answer_for_the_web(sandbox):
    sandbox.internet.pages.serve("https://blog.invalid/ü?a=1", "Hello")
    page = web(sandbox).get("https://blog.invalid/ü?a=1")
    assert (page.text, page.url.host) == ("Hello", "blog.invalid")
    assert web(sandbox).head(page.url).headers["Content-Length"] == "5"
    unchanged = {"If-None-Match": page.headers["ETag"]}
    assert web(sandbox).get(page.url, headers=unchanged).status_code == 304


def test_only_a_configured_feed_is_read_for_real_and_through_its_redirect(start, config):
    config.write_text('[sources.blog]\nfeed = "https://blog.invalid/feed"\n')
    asked = []

    def real(request):
        asked.append(request.url.path)
        moved = httpx.Response(301, headers={"Location": "/moved"})
        return moved if request.url.path == "/feed" else httpx.Response(200, text="real")

    with start(feed_transport=lambda: httpx.MockTransport(real)) as sandbox:
        assert web(sandbox).get("https://blog.invalid/feed", follow_redirects=True).text == "real"
        assert web(sandbox).get("https://blog.invalid/post").text != "real"
        sandbox.internet.pages.serve("https://blog.invalid/feed", "supplied")
        assert web(sandbox).get("https://blog.invalid/feed").text == "supplied"
    assert asked == ["/feed", "/moved"]


def test_a_stand_in_can_download_from_the_bucket_with_a_presigned_url_only(sandbox):
    s3, where = sandbox.aws("s3"), {"Bucket": sandbox.names.bucket, "Key": "images/a b.jpg"}
    s3.put_object(**where, Body=bytes(range(256)), ContentType="image/jpeg")
    url = s3.generate_presigned_url("get_object", where)
    image = sandbox.internet.download(url)
    assert (image.content, image.headers["Content-Type"]) == (bytes(range(256)), "image/jpeg")
    assert sandbox.internet.download(url.partition("?")[0]).status_code == 403
    assert s3.head_object(**where)["ContentLength"] == 256


def test_a_warm_function_sees_the_clock_advance(sandbox):
    before = sandbox.invoke("publish", {"guard": True}).payload
    sandbox.advance(86_400)
    after = sandbox.invoke("publish", {"guard": True}).payload
    assert before["pid"] == after["pid"]
    assert before["now"] <= time.time() < before["now"] + 86_400 <= after["now"]


@pytest.mark.parametrize(("stored", "posts"), [(True, 3), (False, 2)])
def test_the_writer_can_be_killed_in_the_middle_of_a_post(sandbox, stored, posts):
    url, body = message(sandbox)
    killed = sandbox.kill_writer_on("telegram", stored=stored, skip=1)
    event = {"guard": True, "post": url, "json": body}
    answers = [sandbox.invoke("publish", event).payload for _ in range(3)]
    assert [each.get("errorType") for each in answers] == [None, "Runtime.ExitError", None]
    assert killed.is_set()
    assert len(sandbox.internet["telegram"].posts) == posts


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff[Destinations.Chat]\r\nPlatform = "Telegram"\r\nAccount = ""\r\n',
        'destinations = { chat = { platform = "telegram" } }',
        'destinations.chat.platform = "telegram"\ntimezone = "UTC"',
        '[destinations.chat]\nplatform = "telegram"\n[sources.q]\nqueue = true\n'
        '[destinations.other]\nplatform = "slack"',
    ],
)
def test_an_edit_is_uploaded_before_the_next_invocation_with_an_account(sandbox, config, text):
    config.write_bytes(f"{text}\n# Edited".encode())
    sandbox.invoke("ingest")
    assert b"# Edited" in uploaded(sandbox)
    configuration.parse(uploaded(sandbox)).require_accounts()
    assert config.read_bytes() == f"{text}\n# Edited".encode()


def test_a_loopback_server_is_left_to_connect(start, config, elsewhere):
    config.write_text(f'[destinations.sky]\nplatform = "bluesky"\nserver = "{elsewhere[0]}"\n')
    with start() as sandbox:
        assert "account" not in tomllib.loads(uploaded(sandbox).decode())["destinations"]["sky"]
        assert sandbox.aws("ssm").describe_parameters()["Parameters"] == []


def test_any_other_server_is_refused_at_the_start_and_after_an_edit(start, config):
    good = config.read_text()
    config.write_text(bad := good + 'server = "https://api.invalid"\n')
    with pytest.raises(InputError, match=r"destinations\.chat\.server"), start():
        pass
    config.write_text(good)
    with start() as sandbox:
        config.write_text(bad)
        with pytest.raises(ClientError, match=r"destinations\.chat\.server"):
            sandbox.aws("lambda").invoke(FunctionName="postonce-publish")
        assert not sandbox.logs
