"""Rules that chance would seldom put to the test. Each names what its removal would cause."""

import threading
from types import SimpleNamespace as Saw

import httpx
import pytest

from postonce.clock import DAY, HOUR, MINUTE
from postonce.ledger.claim import LEASE_SECONDS
from postonce.storage.errors import StorageError
from postonce_sandbox.accounts import settings_of
from tests.simulation import removals
from tests.simulation.quick import QuickStack
from tests.simulation.stories import story
from tests.simulation.world import silenced
from tests.support.harness import ARTICLE, Killed


def rule(*ways_to_remove, kept, removed):
    """Runs the scenario with the rule and without it. Each run must see exactly what is named."""

    def decorate(scenario):
        @pytest.mark.parametrize("remove", ways_to_remove)
        def test(mocked_aws, monkeypatch, remove):
            assert kept != removed
            with silenced():
                assert scenario(QuickStack()) == kept
                remove(monkeypatch)
                assert scenario(QuickStack()) == removed

        return test

    return decorate


def begin(stack, platform, *mishaps, stories=0, **settings):
    stack.configure(it={"platform": platform, **settings})
    stack.submit(*map(story, range(stories)))
    for mishap in mishaps:
        stack.fault(platform, mishap)
    return stack.internet[platform]


def once_at(stack, moment, action):
    """Runs `action` at the first boundary that `moment` accepts, while the writer stands still."""

    def hook(when, name, request):
        if moment(when, name, request):
            stack.hook = None
            stack.meanwhile(action)

    stack.hook = hook


def before_the_intent(when, name, request):
    return when == "before" and "Sending the post" in str(request)


def after_the_claim(when, name, request):
    return (when, name) == ("after", "dynamodb.update_item")


def after_the_post(stand_in):
    return lambda when, name, request: stand_in.posts and name.startswith("dynamodb")


def plant(stack, stand_in):
    settings = settings_of(stack.config.destinations["it"])
    stand_in.plant(settings, title=ARTICLE["title"], url=ARTICLE["url"])
    stack.advance(10 * MINUTE)


@rule(
    removals.powertools_claim,
    kept=Saw(changed_by_second=0, posts=1),
    removed=Saw(changed_by_second=1, posts=1),
)
def test_a_second_writer_leaves_a_claimed_effect_alone(stack):
    begin(stack, "x")
    seen = []
    once_at(stack, before_the_intent, lambda: seen.extend(stack.tick()["effects"]))
    stack.tick()
    return Saw(changed_by_second=len(seen), posts=len(stack.posts("x")))


@rule(removals.claim_token, kept=Saw(posts=0), removed=Saw(posts=1))
def test_a_writer_whose_claim_was_taken_over_sends_nothing(stack):
    begin(stack, "x")

    def take_over_and_die():
        stack.advance(LEASE_SECONDS + 1)
        once_at(stack, lambda when, name, request: name == "platform", die)
        stack.tick()

    once_at(stack, before_the_intent, take_over_and_die)
    stack.tick()
    return Saw(posts=len(stack.posts("x")))


def die():
    raise Killed


@rule(removals.account_check, kept=Saw(posts=0), removed=Saw(posts=1))
def test_another_accounts_token_posts_nothing(stack):
    x = begin(stack, "x")
    stack.connect("it", x.enrol({"account": x.other_account}))
    stack.tick()
    return Saw(posts=len(x.posts))


@rule(removals.failed_read_posts_nothing, kept=Saw(posts=0), removed=Saw(posts=1))
def test_a_failed_look_posts_nothing(stack):
    plant(stack, begin(stack, "x"))
    stack.fault("x", "error", on="list")
    stack.settle()
    return Saw(posts=len(stack.posts("x")))


@rule(removals.several_matches_ask, kept=Saw(state="attention"), removed=Saw(state="published"))
def test_two_matches_are_a_question(stack):
    x = begin(stack, "x")
    plant(stack, x)
    plant(stack, x)
    stack.settle()
    return Saw(state=stack.effect().state)


@rule(removals.owned_post_is_no_match, kept=Saw(posts=2), removed=Saw(posts=1))
def test_a_repeat_does_not_take_the_first_post_for_its_own(stack):
    begin(stack, "x", again=["1h"])
    stack.settle(3 * HOUR)
    return Saw(posts=len(stack.posts("x")))


@rule(
    removals.prepared_ids_are_kept,
    kept=Saw(containers=1, posts=1),
    removed=Saw(containers=11, posts=0),
)
def test_a_slow_container_is_waited_for_and_not_made_anew(stack):
    threads = begin(stack, "threads")
    threads.processing_seconds = 100
    stack.settle(10 * MINUTE)
    return Saw(containers=len(threads.containers), posts=len(threads.posts))


@rule(removals.slot_is_conditional, kept=Saw(posts=1), removed=Saw(posts=2))
def test_two_writers_that_both_saw_a_free_day_fill_it_once(stack):
    begin(stack, "discord", stories=2, per_day=1)
    once_at(stack, before_the_intent, stack.tick)
    stack.tick()
    return Saw(posts=len(stack.posts("discord")))


@rule(
    removals.resend_passes_the_intent,
    removals.resend_takes_todays_slot,
    kept=Saw(posts=1),
    removed=Saw(posts=2),
)
def test_a_resend_on_the_next_day_counts_on_that_day(stack):
    begin(stack, "nostr", stories=2, per_day=1)
    stack.fault("nostr", "request lost", times=9)
    stack.tick()
    stack.internet.faults.clear()
    stack.advance(DAY)
    stack.settle()
    return Saw(posts=len(stack.posts("nostr")))


@rule(removals.no_redirect_beneath, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_redirect_after_storing_is_not_followed(stack):
    x = begin(stack, "x", "stored then error")
    x.outage = lambda request: httpx.Response(307, headers={"Location": str(request.url)})
    stack.settle()
    return Saw(posts=len(x.posts))


@rule(
    removals.time_to_finish,
    kept=Saw(state="scheduled", posts=0),
    removed=Saw(state="published", posts=1),
)
def test_no_send_starts_in_the_last_seconds(stack):
    begin(stack, "discord")
    once_at(stack, lambda when, name, request: name == "platform", lambda: stack.advance(110))
    stack.tick()
    return Saw(state=stack.effect().state, posts=len(stack.posts("discord")))


@rule(removals.outcome_is_saved_first, kept=Saw(state="published"), removed=Saw(state="attention"))
def test_dying_while_verifying_loses_no_receipt(stack):
    discord = begin(stack, "discord")
    once_at(
        stack, lambda when, name, r: discord.posts and (when, name) == ("before", "platform"), die
    )
    stack.settle()
    return Saw(state=stack.effect().state)


@rule(removals.receipt_is_verified, kept=Saw(state="attention"), removed=Saw(state="published"))
def test_a_faked_success_becomes_a_question(stack):
    x = begin(stack, "x")
    once_at(stack, after_the_post(x), lambda: x.remove(x.posts[0]))
    stack.settle()
    return Saw(state=stack.effect().state)


@rule(removals.failure_touches_no_other, kept=Saw(posts=1), removed=Saw(posts=0))
def test_an_effect_that_breaks_off_stops_no_other(stack):
    begin(stack, "discord", stories=2)

    def break_off():
        raise StorageError('Read timeout on endpoint URL: "aws"')

    once_at(stack, before_the_intent, break_off)
    with pytest.raises(StorageError):
        stack.tick()
    return Saw(posts=len(stack.posts("discord")))


@rule(
    removals.one_write_per_account,
    kept=Saw(writes_at_once=0, posts=2),
    removed=Saw(writes_at_once=2, posts=2),
)
def test_an_account_has_one_write_in_flight(stack):
    discord = begin(stack, "discord", stories=2)
    meeting, met = threading.Barrier(2), []

    def hook(when, name, request):
        if when == "before" and name == "platform" and discord.publishes(request):
            try:
                met.append(meeting.wait(timeout=2))
            except threading.BrokenBarrierError:
                return

    stack.threads, stack.hook = 2, hook
    stack.tick()
    return Saw(writes_at_once=len(met), posts=len(discord.posts))


@rule(removals.no_sleeping_through_a_wait, kept=Saw(posts=1), removed=Saw(posts=0))
def test_one_accounts_wait_holds_up_no_other(stack):
    stack.configure(a="discord", b="x")
    stack.submit()
    stack.fault("discord", "throttled")
    stack.tick()
    return Saw(posts=len(stack.posts("x")))


@rule(removals.resend_window, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_post_that_its_owner_removed_is_not_revived(stack):
    bluesky = begin(stack, "bluesky")
    once_at(stack, after_the_post(bluesky), die)
    stack.tick()
    stack.advance(HOUR)
    bluesky.remove(bluesky.posts[0])
    stack.settle()
    return Saw(posts=len(bluesky.posts))


@rule(removals.expired_container_proves_absence, kept=Saw(posts=1), removed=Saw(posts=0))
def test_an_expired_container_lets_the_post_go_out_unasked(stack):
    begin(stack, "threads", "request lost")
    stack.settle(3 * DAY)
    return Saw(posts=len(stack.posts("threads")))


@rule(
    removals.history,
    kept=Saw(history=["scheduled", "sending", "published", "published"]),
    removed=Saw(history=[]),
)
def test_each_change_is_in_the_history(stack):
    begin(stack, "discord")
    stack.tick()
    states = [entry.state for entry in stack.history(stack.effect())]
    return Saw(history=states)


@rule(
    removals.late_receipt_is_accepted, kept=Saw(state="published"), removed=Saw(state="attention")
)
def test_a_receipt_from_a_writer_without_its_claim_closes_the_question(stack):
    discord = begin(stack, "discord")
    once_at(stack, after_the_post(discord), lambda: (stack.advance(MINUTE), stack.tick()))
    stack.tick()
    return Saw(state=stack.effect().state)


@rule(
    removals.receipts_are_deduplicated,
    kept=Saw(state="published", duplicates=0),
    removed=Saw(state="published", duplicates=1),
)
def test_an_event_about_a_known_message_is_no_duplicate(stack):
    begin(stack, "email")
    stack.settle()
    return Saw(state=stack.effect().state, duplicates=len(stack.effect().duplicates))


@rule(
    removals.receipt_never_undoes_retracted,
    kept=Saw(state="retracted", flagged=True),
    removed=Saw(state="published", flagged=False),
)
def test_a_late_receipt_leaves_a_retraction_standing(stack):
    x = begin(stack, "x")
    x.lag_seconds = DAY
    once_at(stack, after_the_post(x), lambda: (stack.advance(HOUR), stack.retract(stack.effect())))
    stack.tick()
    return Saw(state=stack.effect().state, flagged=stack.effect().flagged)


@rule(removals.action_revokes_the_claim, kept=Saw(posts=0), removed=Saw(posts=1))
def test_a_skip_stops_the_writer_that_has_the_claim(stack):
    begin(stack, "discord")
    once_at(stack, after_the_claim, lambda: stack.resolve(stack.effect(), "skip"))
    stack.tick()
    return Saw(posts=len(stack.posts("discord")))


@rule(
    removals.refusal_after_unknown_proves_nothing,
    kept=Saw(state="published", posts=1),
    removed=Saw(state="failed", posts=1),
)
def test_a_refused_resend_says_nothing_about_the_first_send(stack):
    begin(stack, "bluesky", "request late", "rejected")
    stack.tick()
    stack.internet.deliver_late()
    stack.settle(10 * MINUTE)  # Later, the search for late posts would find it either way.
    return Saw(state=stack.effect().state, posts=len(stack.posts("bluesky")))


@rule(
    removals.duplicate_error_starts_recovery,
    kept=Saw(state="published", posts=1),
    removed=Saw(state="failed", posts=1),
)
def test_a_duplicate_error_leads_to_the_post_that_is_there(stack):
    bluesky = begin(stack, "bluesky")

    def another_ledger_is_quicker(when, name, request):
        if name == "platform" and bluesky.publishes(request) and not bluesky.posts:
            theirs = request.content.replace(b"T12:00:00Z", b"T11:59:59Z")
            bluesky.handle(
                httpx.Request("POST", request.url, headers=request.headers, content=theirs)
            )

    stack.hook = another_ledger_is_quicker
    stack.settle()
    return Saw(state=stack.effect().state, posts=len(bluesky.posts))


@rule(removals.action_names_its_version, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_replayed_not_posted_sends_nothing(stack):
    begin(stack, "discord", "request lost", "response lost")
    stack.tick()
    as_seen = stack.effect()
    for _ in range(2):
        stack.advance(HOUR)
        stack.resolve(as_seen, "not-posted")
    return Saw(posts=len(stack.posts("discord")))


@rule(removals.retraction_waits, kept=Saw(deleted=[True]), removed=Saw(deleted=[True, False]))
def test_a_resend_that_is_still_on_its_way_cannot_undo_a_retraction(stack):
    bluesky = begin(stack, "bluesky", "request late")
    stack.tick()
    stack.retract(stack.effect())
    stack.advance(MINUTE)
    stack.internet.deliver_late()
    stack.advance(HOUR)
    stack.retract(stack.effect())
    return Saw(deleted=[post.removed for post in bluesky.posts])


@rule(removals.one_more_read, kept=Saw(posts=2), removed=Saw(posts=3))
def test_a_mistaken_not_posted_is_caught_by_one_more_read(stack):
    x = begin(stack, "x", text=["{title} {url}", "More on {title}"])
    stack.fault("x", "request late", skip=1)
    stack.tick()
    stack.internet.deliver_late()
    stack.advance(HOUR)
    stack.resolve(stack.effect(), "not-posted")
    return Saw(posts=len(x.posts))


@rule(removals.skip_keeps_the_slot, kept=Saw(posts=1), removed=Saw(posts=2))
def test_skipping_a_post_in_doubt_frees_no_slot(stack):
    begin(stack, "discord", "response lost", per_day=1)
    stack.tick()
    stack.resolve(stack.effect(), "skip")
    stack.submit(story(1))
    stack.settle()
    return Saw(posts=len(stack.posts("discord")))


@rule(removals.write_keeps_its_identity, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_mistaken_not_posted_cannot_double_a_repeatable_write(stack):
    nostr = begin(stack, "nostr", "request late", "request lost")
    stack.tick()
    stack.advance(HOUR)
    stack.resolve(stack.effect(), "not-posted")
    stack.internet.deliver_late()
    return Saw(posts=len(nostr.posts))


@rule(
    removals.late_evidence_closes_a_question,
    kept=Saw(state="published"),
    removed=Saw(state="attention"),
)
def test_a_post_that_shows_up_late_closes_its_question(stack):
    begin(stack, "x", "response lost").lag_seconds = HOUR
    stack.settle(4 * HOUR)
    return Saw(state=stack.effect().state)


@rule(removals.no_send_that_settles_after_midnight, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_late_request_cannot_land_in_tomorrows_slot(stack):
    stack.advance(12 * HOUR - MINUTE)
    begin(stack, "discord", "request late", stories=2, per_day=1)
    stack.tick()
    stack.advance(90)
    stack.internet.deliver_late()
    stack.settle()
    stack.internet.deliver_late()
    return Saw(posts=len(stack.posts("discord")))


# These post no image: Mastodon refuses one that is attached already, which would hide the rule.


@rule(removals.key_is_forgotten_after_an_hour, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_writer_that_comes_back_after_the_keys_hour_does_not_resend(stack):
    mastodon = begin(stack, "mastodon", "response lost", images=False)
    mastodon.keeps_keys, mastodon.lag_seconds = True, 6 * HOUR
    stack.tick()
    stack.advance(61 * MINUTE)
    stack.settle()
    return Saw(posts=len(mastodon.posts))


@rule(removals.resend_settles_while_the_key_is_kept, kept=Saw(posts=1), removed=Saw(posts=2))
def test_no_resend_starts_that_could_land_after_the_keys_hour(stack):
    mastodon = begin(stack, "mastodon", "response lost", "request late", images=False)
    mastodon.keeps_keys, mastodon.lag_seconds = True, 6 * HOUR
    stack.tick()
    stack.advance(54 * MINUTE)
    stack.tick(seconds=10 * MINUTE)
    stack.advance(7 * MINUTE)
    stack.internet.deliver_late()
    return Saw(posts=len(mastodon.posts))


@rule(removals.near_match_stops_a_resend, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_post_that_was_reworded_and_then_deleted_stops_a_resend(stack):
    mastodon = begin(stack, "mastodon", "response lost", images=False)
    mastodon.lag_seconds = 10
    stack.tick()
    mastodon.revise(mastodon.posts[0], "Other words, and no link")
    stack.settle(5 * MINUTE)
    mastodon.remove(mastodon.posts[0])
    stack.settle()
    return Saw(posts=len(mastodon.posts))


@rule(removals.resend_has_the_same_key, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_post_that_was_deleted_before_any_read_is_not_brought_back(stack):
    mastodon = begin(stack, "mastodon", "response lost", images=False)
    mastodon.keeps_keys, mastodon.lag_seconds = True, 10
    stack.tick()
    mastodon.remove(mastodon.posts[0])
    stack.settle()
    return Saw(posts=len(mastodon.posts))


@rule(removals.only_mastodon_proper_is_resent, kept=Saw(posts=1), removed=Saw(posts=2))
def test_a_look_alike_that_numbers_its_users_is_not_resent_to(stack):
    look_alike = begin(stack, "mastodon", "response lost", images=False)
    look_alike.version, look_alike.lag_seconds = "3.5.3 (compatible; Pixelfed 0.12.5)", 6 * HOUR
    stack.settle()
    return Saw(posts=len(look_alike.posts))


@rule(removals.withdrawn_article_is_not_resent, kept=Saw(posts=0), removed=Saw(posts=1))
def test_an_article_that_is_withdrawn_while_in_doubt_is_not_resent(stack):
    mastodon = begin(stack, "mastodon", "request lost")
    stack.tick()
    stack.submit(draft=True)
    stack.settle()
    return Saw(posts=len(mastodon.posts))
