"""Lessons, each with a confidence worked out from its evidence.

docs/reference/lessons.md has the formula.
"""

from __future__ import annotations

from improve.memory.obsolete import former_key, is_obsolete
from improve.memory.store import Store

THRESHOLD = 0.5
APPROVED = "approved"
REJECTED = "rejected"
OBSOLETE = "obsolete"
_WEIGHTS = (0.35, 0.40, 0.25)  # of frequency, effectiveness and feedback
_OFTEN = 5  # conversations that make the frequency 1. Three then pass the threshold, and two do not
_UNTRIED = 0.5  # the effectiveness of a lesson that was never used
_PRIOR = 8  # the weight of knowing nothing, so that one bad run cannot silence a lesson
_RECURRED = 2  # the weight of a use after which the same thing happened again
_USED = 0.5  # of any other use, which says little: the matter may not have come up
_DAY = 86_400
_GRACE = 30 * _DAY  # before a lesson starts to fade
_HALF_LIFE = 365 * _DAY
_USE_HALF_LIFE = 90 * _DAY
_OLDEST_USE = 4 * _USE_HALF_LIFE

EvidenceRow = tuple[float, str, str]  # time, conversation, quote


class Lesson:
    """A rule, with its evidence, a person's feedback, and the scores that follow from them."""

    def __init__(
        self, key: str, kind: str, text: str, topic: str, about: str, feedback: str, since: float
    ) -> None:
        self.key = key
        self.kind = kind
        self.text = text
        self.topic = topic
        self.about = about
        self.feedback = feedback
        self.feedback_time = since
        self.evidence: list[EvidenceRow] = []
        self.effectiveness = _UNTRIED
        self.opposes: set[str] = set()
        self.superseded_by: str | None = None
        self.obsolete = False
        self.scores = (0.0, 0.0, 0.0)  # frequency, effectiveness, feedback
        self.confidence = 0.0

    @property
    def reinforced(self) -> float:
        """When the lesson was last seen or approved."""
        last_seen = max((time for time, _, _ in self.evidence), default=0)
        approved = self.feedback_time if self.feedback == APPROVED else 0
        return max(last_seen, approved)

    @property
    def status(self) -> str:
        if self.feedback == REJECTED:
            return REJECTED
        if self.superseded_by:
            return "superseded"
        if self.feedback == APPROVED:
            return "applied"
        if self.obsolete:
            return OBSOLETE
        return "applied" if self.confidence >= THRESHOLD else "quiet"

    @property
    def held_back_by(self) -> str:
        """Why a lesson is not applied: its status or, for a quiet one, what lowers its score."""
        if self.status != "quiet":
            return self.status
        if _weighted(self.scores) >= THRESHOLD:
            return "age"
        frequency, _, feedback = self.scores
        if _weighted((frequency, _UNTRIED, feedback)) >= THRESHOLD:
            return "effectiveness"
        return "frequency"

    def score(self, now: float, rivals: list[Lesson]) -> None:
        """Work out the scores and the confidence, given the lessons that oppose this one.

        What was said before the latest reversal no longer counts, approval included.
        """
        in_force = [rival for rival in rivals if rival.feedback != REJECTED]
        latest = max(in_force, key=lambda rival: rival.reinforced, default=None)
        reversed_at = latest.reinforced if latest else -1
        self.superseded_by = latest.key if latest and reversed_at >= self.reinforced else None

        conversations = sum(time > reversed_at for time, _, _ in self.evidence)
        frequency = min(1, conversations / _OFTEN)
        approved = self.feedback == APPROVED and self.feedback_time > reversed_at
        if approved:
            feedback = 1.0
        elif self.feedback == REJECTED:
            feedback = 0.0
        else:
            feedback = 0.5
        self.scores = (frequency, self.effectiveness, feedback)

        idle = 0 if approved else max(0, now - self.reinforced - _GRACE)
        self.confidence = _weighted(self.scores) * 0.5 ** (idle / _HALF_LIFE)


def _weighted(scores: tuple[float, float, float]) -> float:
    return sum(weight * score for weight, score in zip(_WEIGHTS, scores, strict=True))


def read(store: Store, now: float, candidates_only: bool = False) -> list[Lesson]:
    """Read and score the lessons, the most confident first.

    `candidates_only` skips, for speed, most of those that cannot be applied.
    """
    found = _with_evidence(store, candidates_only)
    _inherit_rejections(store, found)
    root = store.root
    for lesson in found.values():
        lesson.obsolete = is_obsolete(lesson.key, root)
    for key, effectiveness in _effectiveness(store, now).items():
        if key in found:
            found[key].effectiveness = effectiveness
    for key, other in store.rows("SELECT * FROM opposites"):
        if key in found:
            found[key].opposes.add(other)
    for lesson in found.values():
        lesson.score(now, [found[other] for other in sorted(lesson.opposes) if other in found])
    # A reversal undoes an approval. This comes last, since scoring a rival needs the approval.
    for lesson in found.values():
        _, _, feedback = lesson.scores
        if lesson.feedback == APPROVED and feedback < 1:
            lesson.feedback = ""
    return sorted(found.values(), key=lambda lesson: (-lesson.confidence, lesson.key))


def _with_evidence(store: Store, candidates_only: bool) -> dict[str, Lesson]:
    wanted = "SELECT key FROM lessons"
    if candidates_only:
        often = "SELECT lesson FROM evidence GROUP BY lesson HAVING count(*) > 1"
        likely = f"SELECT key FROM lessons WHERE feedback = '{APPROVED}' UNION {often}"
        wanted = f"{likely} UNION SELECT other FROM opposites WHERE lesson IN ({likely})"
    rows = store.rows(f"SELECT * FROM lessons WHERE key IN ({wanted})")
    found = {row[0]: Lesson(*row) for row in rows}
    evidence = store.rows(f"SELECT * FROM evidence WHERE lesson IN ({wanted}) ORDER BY time")
    for key, conversation, time, quote in evidence:
        found[key].evidence.append((time, conversation, quote))
    return found


def _inherit_rejections(store: Store, found: dict[str, Lesson]) -> None:
    """Reject each lesson that a person rejected under another key, and has not judged since.

    A key changes when a release learns one of its words.
    """
    rejected = dict(store.rows("SELECT key, text FROM lessons WHERE feedback = ?", REJECTED))
    if not rejected:
        return
    texts = {text.casefold() for text in rejected.values()}
    for lesson in found.values():
        if lesson.feedback:
            continue
        if lesson.text.casefold() in texts or former_key(lesson.key, lesson.text) in rejected:
            lesson.feedback = REJECTED


def _effectiveness(store: Store, now: float) -> dict[str, float]:
    """For each lesson, the weighted share of its uses that went well.

    SQLite adds them up, as Python is too slow for a hook.
    """
    weight = f"pow(0.5, max(0, ? - uses.time) / {_USE_HALF_LIFE}.0)"
    reverted_weight = f"CASE WHEN kept < 1 THEN {weight} * (1 - kept) END"
    sums = f"SELECT lesson, total({weight}), total({reverted_weight})"
    recent = "uses.time > ?"
    values = (now, now, now - _OLDEST_USE)
    all_uses = store.rows(f"{sums} FROM uses WHERE {recent} GROUP BY lesson", *values)
    seen_again = store.rows(
        f"{sums} FROM evidence CROSS JOIN uses USING (lesson, conversation)"
        f" WHERE {recent} AND evidence.time >= uses.time GROUP BY lesson",
        *values,
    )
    recurrences = {key: (recurred, both) for key, recurred, both in seen_again}
    shares = {}
    for key, used, reverted in all_uses:
        recurred, both = recurrences.get(key, (0, 0))
        good = _PRIOR / 2 + _USED * (used - recurred - reverted + both)
        shares[key] = good / (_PRIOR + _USED * (used - recurred) + _RECURRED * recurred)
    return shares


def applied(store: Store, now: float) -> list[Lesson]:
    """The lessons that go into prompts, the most confident first."""
    candidates = read(store, now, candidates_only=True)
    return [lesson for lesson in candidates if lesson.status == "applied"]
