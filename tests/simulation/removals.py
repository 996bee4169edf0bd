"""Each function takes one rule out of the production code, given pytest's `monkeypatch`."""

from dataclasses import replace as amended

import httpx
from msgspec.structs import replace

from postonce.articles import identity
from postonce.calendar import schedule
from postonce.compose.media import Media
from postonce.delivery import (
    adoption,
    corrections,
    queueing,
    recovery,
    resending,
    sending,
    timing,
    verification,
)
from postonce.delivery.attempt import Attempt
from postonce.delivery.lane import Lane
from postonce.delivery.queueing import Queueing
from postonce.delivery.recovery import Next
from postonce.delivery.writer import Result, Writer
from postonce.delivery.writer_run import WriterRun
from postonce.ingest import likeness, revisions
from postonce.ledger import idempotency, lines
from postonce.ledger.articles import Articles
from postonce.ledger.claim import Claim
from postonce.ledger.effects import Effects
from postonce.ledger.ownership import Ownership
from postonce.model import correcting, states, transitions
from postonce.model.effect import Effect, Phase, Post
from postonce.model.outcomes import (
    NothingWritten,
    PermanentlyRejected,
    Problem,
    Receipt,
    Repeatable,
    SearchResult,
    Shown,
    Unavailable,
    Unknown,
)
from postonce.model.transitions import Change
from postonce.operations import decisions, stack
from postonce.platforms.bluesky.platform import Bluesky
from postonce.platforms.devto.platform import Devto
from postonce.platforms.http import Bounded
from postonce.platforms.mastodon.platform import Mastodon
from postonce.platforms.meta.containers import ContainerPlatform


def instead(owner, name):
    """The decorated function replaces `owner.name`, and is handed the real one first."""

    def decorate(substitute):
        def remove(monkeypatch):
            real = getattr(owner, name)
            monkeypatch.setattr(owner, name, lambda *a, **k: substitute(real, *a, **k))

        remove.__name__ = substitute.__name__
        return remove

    return decorate


def past_the_table(remove):
    """Also lifts the table of transitions, which would stop this removal by itself."""

    def both(monkeypatch):
        remove(monkeypatch)
        monkeypatch.setattr(states, "require_allowed", lambda start, end, trigger: None)

    both.__name__ = remove.__name__
    return both


def _with(change, **fields):
    return amended(change, effect=replace(change.effect, **fields))


# The steps


@instead(idempotency, "once")
def powertools_claim(real, claim, body, context):
    """Whoever comes takes the effect over, however fresh the lease."""
    clock, claim._clock = claim._clock, type("Late", (), {"now": lambda self: 1e11})()
    claim.take()
    claim._clock = clock
    return real(claim, body, context)


@instead(recovery, "recover")
def recovery_of_an_open_intent(real, attempt):
    payload = attempt.ledger.content.load(attempt.effect.intent.payload, dict)
    return sending.FrozenWrite(attempt.check_account(), attempt.job(), payload)


@instead(Lane, "check_account")
def account_check(real, lane, destination):
    lane._accounts[destination.name] = lane._platform(destination).identify()
    return lane._platform(destination)


@instead(Media, "page_problem")
def page_check(real, media, url):
    return None


@instead(adoption, "earlier_post")
def look_before_sending(real, *args):
    return None


@instead(adoption, "earlier_post")
def failed_read_posts_nothing(real, *args):
    try:
        return real(*args)
    except Problem:
        return None


@instead(transitions, "matched")
def several_matches_ask(real, effect, part, matches, *rest):
    return real(effect, part, matches[:1], *rest)


@instead(Ownership, "owners")
def owned_post_is_no_match(real, ownership, effect, post_ids):
    return {}


@instead(Attempt, "save")
def prepared_ids_are_kept(real, attempt, change):
    attempt.saved.clear()
    real(attempt, change)


@instead(sending, "save_intent")
def intent_before_sending(real, attempt, write):
    """The intent is still stored, but only once the request has been made."""
    platform = write.platform
    outcome = platform.send(write.job, write.payload)
    platform.send = lambda job, payload: vars(platform).pop("send") and outcome
    return real(attempt, write)


@instead(Claim, "_fenced")
def conditional_writes(real, claim, write):
    return amended(write, condition=None)


@instead(Claim, "_fenced")
def claim_token(real, claim, write):
    return write


@instead(transitions, "intending")
def slot_is_conditional(real, *args, cap, **rest):
    return real(*args, cap=cap and 1000, **rest)


@instead(sending, "save_intent")
def resend_passes_the_intent(real, attempt, write):
    return bool(attempt.effect.intent) or real(attempt, write)


@instead(Bounded, "handle_request")
def no_retry_beneath(real, transport, request):
    try:
        return real(transport, request)
    except httpx.ReadTimeout:
        return real(transport, request)


@instead(httpx.Client, "request")
def no_redirect_beneath(real, *args, **options):
    return real(*args, **options | {"follow_redirects": True})


@instead(WriterRun, "has_time")
def time_to_finish(real, run):
    return run.clock.now() < run.deadline


@instead(sending, "_save_receipt")
def outcome_is_saved_first(real, attempt, part, receipt):
    attempt.check_account().verify(attempt.job(), receipt)
    real(attempt, part, receipt)


@instead(sending, "send_once")
def unlisted_answer_is_unknown(real, *args):
    outcome = real(*args)
    return NothingWritten(Unavailable(outcome.reason)) if isinstance(outcome, Unknown) else outcome


@instead(verification, "read_back")
def receipt_is_verified(real, attempt, post):
    return replace(post, check="verified"), ""


@past_the_table
@instead(verification, "_missing")
def failed_verification_never_resends(real, attempt, effect, *rest):
    return Change(replace(effect, state="scheduled", due=attempt.now(), posts=(), draft=None))


# Threads and neighbours


@instead(Attempt, "while_claimed")
def thread_resumes(real, attempt, step):
    def from_the_start():
        if attempt.effect.phase is Phase.PARTLY_SENT and not attempt.sends:
            attempt.claim.effect = replace(attempt.effect, posts=())
        step()

    real(attempt, from_the_start)


@instead(Writer, "_work")
def failure_touches_no_other(real, writer, lane, task):
    return Result() if writer._report.errors else real(writer, lane, task)


@instead(timing, "_after")
def waiting_for_after(real, attempt):
    return None


@instead(Writer, "_enqueue")
def one_write_per_account(real, writer, name, task):
    real(writer, name + task.key if isinstance(task, Effect) else name, task)


@instead(Lane, "halt")
def no_sleeping_through_a_wait(real, lane, problem):
    until = real(lane, problem)
    lane._run.clock.sleep(until - lane._run.clock.now())
    return until


# Lines


@instead(Queueing, "before_joining")
def a_line_is_stored_before_it_is_joined(real, *args):
    return None


@instead(queueing, "_next_look")
def an_empty_line_is_looked_at_again(real, empty_since, now):
    return now + 1e9


@instead(lines, "writes")
def a_follower_has_a_ticket_too(real, before, effect, partition):
    return () if effect.behind_key else real(before, effect, partition)


# Recovery


@instead(recovery, "search")
def recovery_reads_first(real, *args, **options):
    return SearchResult()


@instead(ContainerPlatform, "find_sent")
def container_counts_only_once_public(real, platform, job, sent):
    return SearchResult((Receipt(id=sent.payload["container"]),))


@instead(recovery, "after_no_match")
def no_match_proves_nothing(real, effect, recovery, result, now, resend_at):
    return real(effect, Repeatable(), result, now)


@instead(recovery, "after_no_match")
def repeatable_is_sent_again(real, *args):
    verdict = real(*args)
    return Next.ASK if verdict is Next.RESEND else verdict


@instead(Bluesky, "recovery")
def resend_window(real, *args):
    return Repeatable()


@instead(Mastodon, "recovery")
def empty_reads_before_a_resend(real, *args):
    return amended(real(*args), absent_seconds=0)


@instead(Mastodon, "send")
def resend_has_the_same_key(real, platform, job, payload):
    return real(platform, job, payload | {"key": str(platform.services.clock.now())})


@instead(resending, "earliest")
def resend_settles_while_the_key_is_kept(real, terms, intent, now, settles_in):
    return real(terms, intent, now, 0)


@instead(Mastodon, "recovery")
def key_is_forgotten_after_an_hour(real, *args):
    return amended(real(*args), remembered_seconds=float("inf"))


@instead(Mastodon, "find_sent")
def near_match_stops_a_resend(real, *args):
    return amended(real(*args), near_matches=())


@instead(Mastodon, "objection_to_resend")
def only_mastodon_proper_is_resent(real, *args):
    return None


@instead(resending, "no_longer_wanted")
def withdrawn_article_is_not_resent(real, *args):
    return None


@instead(ContainerPlatform, "find_sent")
def expired_container_proves_absence(real, *args):
    return amended(real(*args), impossible=False)


@instead(Effects, "transaction")
def history(real, effects, before, change):
    whole = real(effects, before, change)
    return whole._replace(rest=[w for w in whole.rest if not w.address[1].startswith("history")])


# The rules that close double posts and stalls


@instead(sending, "accept_receipt")
def late_receipt_is_accepted(real, ledger, key, part, receipt):
    return None


def receipts_are_deduplicated(monkeypatch):
    monkeypatch.setattr(stack, "is_known", lambda *args: False)  # A shortcut to the same end.
    _taken_for_new(monkeypatch)


@instead(transitions, "received")
def _taken_for_new(real, effect, part, receipt, *rest):
    known = any(post.receipt.id == receipt.id for post in effect.posts)
    return real(effect, part, replace(receipt, id=receipt.id + "again" * known), *rest)


@past_the_table
@instead(transitions, "received")
def receipt_never_undoes_retracted(real, effect, *rest):
    return real(replace(effect, state="uncertain"), *rest)


@past_the_table
@instead(Claim, "save")
def action_revokes_the_claim(real, claim, change):
    """The writer carries on over whatever a person wrote."""
    claim._effects.amend(claim.key, lambda each: Change(replace(each, due=1)))
    claim.take()
    real(claim, _with(change, revision=claim.effect.revision))


@instead(transitions, "refused")
def refusal_after_unknown_proves_nothing(real, effect, *rest, **options):
    return real(replace(effect, intent=replace(effect.intent, sends=1)), *rest, **options)


@instead(Bluesky, "send")
def duplicate_error_starts_recovery(real, *args):
    outcome = real(*args)
    duplicate = isinstance(outcome, Unknown) and "already" in outcome.reason
    return NothingWritten(PermanentlyRejected(outcome.reason)) if duplicate else outcome


@instead(transitions, "intending")
def settle_time(real, effect, intent, **rest):
    return real(effect, replace(intent, settle_at=intent.first_at), **rest)


def retraction_waits(monkeypatch):
    monkeypatch.setattr(Effect, "lands_until", 0.0)


@past_the_table
@instead(decisions, "not_posted")
def one_more_read(real, effect, now):
    return transitions.released(real(effect, now).effect, now)


@instead(transitions, "skipped")
def skip_keeps_the_intent(real, effect, reason):
    return _with(real(effect, reason), intent=None)


@instead(transitions, "skipped")
def skip_keeps_the_slot(real, effect, reason):
    return amended(real(effect, reason), free=effect.intent and effect.intent.slot)


@instead(transitions, "released")
def write_keeps_its_identity(real, *args):
    return _with(real(*args), earlier=None)


@instead(transitions, "intending")
def sending_has_a_due_time(real, *args, **rest):
    return _with(real(*args, **rest), due=1e11)


@instead(transitions, "asking")
def late_evidence_closes_a_question(real, effect, reason, due):
    return real(effect, reason, None)


@instead(transitions, "unknown")
def only_proof_frees_a_slot(real, effect, *args, **rest):
    return amended(real(effect, *args, **rest), free=effect.intent.slot)


@instead(transitions, "intending")
def resend_takes_todays_slot(real, effect, intent, *, cap, **rest):
    return real(effect, intent, cap=None if effect.intent else cap, **rest)


@instead(schedule, "midnight_wait")
def no_send_that_settles_after_midnight(real, *args, **rest):
    return None


@instead(decisions, "require_version")
def action_names_its_version(real, *args):
    return None


@instead(likeness, "look_alike")
def look_alikes_are_held(real, *args):
    return None


@instead(likeness, "is_another")
def a_shared_link_is_no_proof(real, *args, **rest):
    return False


@instead(revisions, "revised")
def edits_reach_what_waits(real, record, *args):
    return record


@instead(Articles, "suspend")
def withdrawals_are_heard(real, *args):
    return []


@instead(identity, "words_digest")
def approval_covers_words(real, article):
    return "any words"


def only_our_own_posts_are_removed(monkeypatch):
    monkeypatch.setattr(Post, "ours", True)


# Corrections


@instead(correcting, "intending")
def a_newer_edit_waits_for_an_older_one(real, effect, *args, **rest):
    change = real(effect, *args, **rest)
    return amended(change, effect=replace(change.effect, strays_until=effect.strays_until))


@instead(correcting, "noticed")
def an_edit_during_the_first_send_is_followed(real, effect, *args):
    return effect if effect.intent else real(effect, *args)


@instead(corrections, "_question")
def a_changed_post_is_asked_about(real, attempt, record, edits):
    return real(attempt, record, [amended(edit, theirs=None) for edit in edits])


@instead(corrections, "_question")
def a_hold_stops_a_correction(real, attempt, record, edits):
    return real(attempt, replace(record, held=None, suspension=None), edits)


def an_edit_revives_no_post(monkeypatch):
    """As if an edit were the publishing request again, with no look at the post first."""
    read, build = Devto.read_post, Devto.build_edit

    def read_even_a_draft(self, job, receipt):
        found = read(self, job, receipt)
        if isinstance(found, Shown):
            return found
        draft = next((each for each in self._articles() if str(each.id) == receipt.id), None)
        nothing = {"title": "", "description": "", "tags": []}
        return Shown("", (draft, nothing, self._content(job)))

    def build_and_publish(self, job, receipt, shown):
        payload = build(self, job, receipt, shown)
        return payload | {"article": self._content(job) | payload["article"] | {"published": True}}

    monkeypatch.setattr(Devto, "read_post", read_even_a_draft)
    monkeypatch.setattr(Devto, "build_edit", build_and_publish)
    a_changed_post_is_asked_about(monkeypatch)
