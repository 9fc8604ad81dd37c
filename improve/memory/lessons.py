"""From evidence to confidence. docs/memory.md explains the numbers."""

from __future__ import annotations

from improve.memory.store import Store

THRESHOLD = 0.5
APPROVED, REJECTED = "approved", "rejected"
_WEIGHTS = (0.35, 0.40, 0.25)  # of frequency, effectiveness and feedback
_OFTEN = 5  # conversations that make the frequency 1. The threshold then lies between two and three of them
_PRIOR = 8  # the weight of knowing nothing, so that one bad run cannot silence a lesson
_RECURRED, _USED = 2, 0.5  # a use without a recurrence says little: the matter may not have come up
_DAY = 86_400
_GRACE, _HALF_LIFE, _TRIAL_HALF_LIFE = 30 * _DAY, 365 * _DAY, 90 * _DAY
_TRIALS_COUNT = 4 * _TRIAL_HALF_LIFE

EvidenceRow = tuple[float, str, str]  # time, conversation, quote
Use = tuple[
    float, str, "float | None"
]  # time, conversation, and the share of attempts that were kept


class Lesson:
    def __init__(
        self, key: str, kind: str, text: str, topic: str, about: str, feedback: str, since: float
    ) -> None:
        self.key, self.kind, self.text, self.topic, self.about = key, kind, text, topic, about
        self.feedback, self.feedback_time = feedback, since
        self.evidence: list[EvidenceRow] = []
        self.uses: list[Use] = []  # left empty by `applied`: there can be tens of thousands
        self.effectiveness = 0.5
        self.opposes: set[str] = set()
        self.superseded_by: str | None = None
        self.scores, self.confidence = (0.0, 0.0, 0.0), 0.0

    @property
    def reinforced(self) -> float:
        return max(
            [
                self.feedback_time * (self.feedback == APPROVED),
                *(time for time, _, _ in self.evidence),
            ]
        )

    @property
    def status(self) -> str:
        if self.feedback == REJECTED:
            return REJECTED
        if self.superseded_by:
            return "superseded"
        return "applied" if self.feedback == APPROVED or self.confidence >= THRESHOLD else "quiet"

    def score(self, now: float, rivals: list[Lesson]) -> None:
        """What was said before the latest reversal no longer counts, approval included."""
        rival = max(
            (it for it in rivals if it.feedback != REJECTED),
            key=lambda it: it.reinforced,
            default=None,
        )
        since = rival.reinforced if rival else -1
        self.superseded_by = rival.key if rival and since >= self.reinforced else None
        approved = self.feedback == APPROVED and self.feedback_time > since
        self.scores = (
            min(1, sum(time > since for time, _, _ in self.evidence) / _OFTEN),
            self.effectiveness,
            1 if approved else 0 if self.feedback == REJECTED else 0.5,
        )
        idle = 0 if approved else max(0, now - self.reinforced - _GRACE)
        self.confidence = sum(w * s for w, s in zip(_WEIGHTS, self.scores, strict=True)) * 0.5 ** (
            idle / _HALF_LIFE
        )


def read(store: Store, now: float, candidates_only: bool = False) -> list[Lesson]:
    """The most confident first. `candidates_only` skips, for speed, most of those that cannot be applied."""
    wanted = "SELECT key FROM lessons"
    if candidates_only:
        often = "SELECT lesson FROM evidence GROUP BY lesson HAVING count(*) > 1"
        likely = f"SELECT key FROM lessons WHERE feedback = '{APPROVED}' UNION {often}"
        wanted = f"{likely} UNION SELECT other FROM opposites WHERE lesson IN ({likely})"
    found = {
        row[0]: Lesson(*row) for row in store.rows(f"SELECT * FROM lessons WHERE key IN ({wanted})")
    }
    for key, conversation, time, quote in store.rows(
        f"SELECT * FROM evidence WHERE lesson IN ({wanted}) ORDER BY time"
    ):
        found[key].evidence.append((time, conversation, quote))
    if not candidates_only:
        for key, conversation, time, kept in store.rows(
            "SELECT * FROM uses WHERE time > ?", now - _TRIALS_COUNT
        ):
            if key in found:
                found[key].uses.append((time, conversation, kept))
    for key, effectiveness in _effectiveness(store, now).items():
        if key in found:
            found[key].effectiveness = effectiveness
    for key, other in store.rows("SELECT * FROM opposites"):
        if key in found:
            found[key].opposes.add(other)
    for lesson in found.values():
        lesson.score(now, [found[other] for other in sorted(lesson.opposes) if other in found])
    for lesson in found.values():
        if lesson.feedback == APPROVED and lesson.scores[2] < 1:
            lesson.feedback = ""
    return sorted(found.values(), key=lambda lesson: (-lesson.confidence, lesson.key))


def _effectiveness(store: Store, now: float) -> dict[str, float]:
    """The weighted share of a lesson's uses that went well. SQLite adds them up, as Python is too slow for a hook."""
    weight = f"pow(0.5, max(0, ? - uses.time) / {_TRIAL_HALF_LIFE}.0)"
    sums = (
        f"SELECT lesson, total({weight}), total(CASE WHEN kept < 1 THEN {weight} * (1 - kept) END)"
    )
    values, recent = (now, now, now - _TRIALS_COUNT), "WHERE uses.time > ?"
    joined = f"FROM evidence CROSS JOIN uses USING (lesson, conversation) {recent} AND evidence.time >= uses.time"
    recurrences = {
        row[0]: row[1:] for row in store.rows(f"{sums} {joined} GROUP BY lesson", *values)
    }
    shares = {}
    for key, used, reverted in store.rows(f"{sums} FROM uses {recent} GROUP BY lesson", *values):
        recurred, both = recurrences.get(key, (0, 0))
        good = _PRIOR / 2 + _USED * (used - recurred - reverted + both)
        shares[key] = good / (_PRIOR + _USED * (used - recurred) + _RECURRED * recurred)
    return shares


def applied(store: Store, now: float) -> list[Lesson]:
    return [
        lesson for lesson in read(store, now, candidates_only=True) if lesson.status == "applied"
    ]
