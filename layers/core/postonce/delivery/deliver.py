"""Delivering one effect. `deliver` is the whole protocol, and `states` its table of states."""

from postonce.delivery import checks, corrections, recovery, sending, tasks, trial, verification
from postonce.delivery.attempt import Attempt
from postonce.model.effect import Phase


def deliver(attempt: Attempt) -> None:
    """Take one effect as far as it can go now, making each post at most once.

    A crash may come at any line. Whoever claims the effect next resumes at its saved phase, and no
    request is made unless its intent was saved just before.
    """

    def advance() -> None:
        if trial.advance(attempt):
            return None
        match attempt.effect.phase:
            case Phase.IN_DOUBT:
                # 2. Recover: read first. Only a repeatable or keyed write is ever sent again.
                write = recovery.recover(attempt)
            case Phase.UNSENT:
                # 3. Check its turn, the account, the page, and that the post is not there already.
                job = checks.first_part(attempt)
                # 4. Prepare whatever is invisible and harmless to repeat, and freeze the request.
                write = sending.prepare(attempt, job) if job else None
            case Phase.PARTLY_SENT:
                write = sending.prepare(attempt, attempt.job())
            case Phase.SENT:
                # 8. Verify the receipts. Whatever this finds, it never leads to a resend.
                return verification.verify(attempt)
            case Phase.CORRECTING:
                # An edit of the source takes steps 3 to 8 again, on the posts that are there.
                return corrections.correct(attempt)
            case Phase.TASK_REQUESTED:
                return tasks.carry_out(attempt)

        # 5. Save the intent. This write, and nothing else, is permission to send.
        if write and sending.save_intent(attempt, write):
            # 6. Send once, with no retry or redirect beneath.
            outcome = sending.send_once(attempt, write)
            # 7. Save the outcome before doing anything else.
            sending.save_outcome(attempt, write, outcome)
        return None

    # 1. Claim the effect, through Powertools, and advance it for as long as it stays due.
    attempt.while_claimed(advance)
