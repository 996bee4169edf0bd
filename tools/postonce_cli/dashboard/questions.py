"""A decision that waits for a person, with all that they need to see before they make it."""

from dataclasses import dataclass, field, replace
from hashlib import sha256

from postonce.articles.model import Article
from postonce.delivery.shown_post import ShownPost
from postonce.health.choices import Choice, common_choices
from postonce.ledger.items import ArticleRecord, Entry
from postonce.model.effect import Effect
from postonce.model.reasons import Code
from postonce_cli.dashboard import changes
from postonce_cli.dashboard.view import Cell, View

RECENT_STEPS = 3


@dataclass(frozen=True, kw_only=True)
class Question:
    effects: list[Effect]
    choices: tuple[Choice, ...]
    posts: list[tuple[Cell, ShownPost | None]]
    """Where it is `about_words`, every post that a yes lets go."""
    history: list[Entry] = field(default_factory=list)
    """The latest steps, where there is no request in doubt to give evidence."""
    edits: dict[str, list[changes.Piece]] = field(default_factory=dict)
    """What has changed since the article was approved, or since the post was written."""
    look_alikes: list[tuple[ArticleRecord, Article]] = field(default_factory=list)
    """The article itself, and then those that it resembles."""

    @property
    def about_words(self) -> bool:
        """Whether a yes makes words public that are not yet: a held post's, or a correction's."""
        return self.effects[0].state == "held" or bool(self.effects[0].uncorrected)

    @property
    def needs_url(self) -> bool:
        """Whether a thread's next part has to reply to the post in question."""
        first = self.effects[0]
        return not first.duplicates and len(first.posts) <= first.part_in_doubt + 1 < first.parts

    @property
    def words(self) -> str:
        """A digest of the posts. An effect's version misses a change to the config or the page."""
        posts = [(cell.name, post and replace(post, notes=())) for cell, post in self.posts]
        return sha256(repr(posts).encode()).hexdigest()


def about(view: View, effects: list[Effect]) -> Question | None:
    """Return the question that these effects have in common, if they have one."""
    if not (effects and (choices := common_choices(effects))):
        return None
    first, client = effects[0], view.client
    if not (first.state == "held" or first.uncorrected):
        history = [] if first.intent else client.history_of(first.key)
        return Question(
            effects=effects,
            choices=choices,
            posts=view.with_previews(view.cells([first])),
            history=[entry for entry in history if entry.why != first.reason][-RECENT_STEPS:],
        )
    record = view.record(first.article)
    assert record is not None
    covered, before, after = effects, first.content, first.correction.asked_about
    if choices[0].decision == "approve":  # It is of the revision, wherever that is held.
        covered = list(filter(_awaits_approval, client.effects(record.effects)))
    if first.state == "held":
        before, after = record.approved_content or first.content, first.content
    edits = {}
    if after and after != before:
        edits = changes.between(client.content(before, Article), client.content(after, Article))
    compared = (first.article, *first.resembles) if first.resembles else ()
    return Question(
        effects=effects,
        choices=choices,
        posts=view.with_previews(view.cells(covered), corrected=True),
        edits=edits,
        look_alikes=[found for each in compared if (found := client.article(each))],
    )


def _awaits_approval(effect: Effect) -> bool:
    return effect.state == "held" or bool(effect.uncorrected and effect.correction.hold)


def can_unskip(view: View, effect: Effect) -> bool:
    """Whether a person's skip can be taken back. One in doubt needs an answer in place of that."""
    if effect.state != "skipped" or effect.code is not Code.SKIPPED or effect.may_be_posted:
        return False
    record = view.record(effect.article)
    return bool(record and not record.same_as)
