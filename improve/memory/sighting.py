"""What a source of lessons hands to the store."""

PREFERENCE = "preference"
ERROR = "error"
REVERT = "revert"
LONGEST_RULE = 200
LONGEST_QUOTE = 200
# Opens the lessons in a prompt, so that no source learns them back from a transcript.
OWN_LESSONS = "Lessons from earlier work on this project."


class Sighting:
    """One dated piece of evidence for a lesson.

    It is a plain class, since importing `dataclasses` would double a hook's time.
    """

    def __init__(
        self,
        *,
        id: str,
        kind: str,
        key: str,
        text: str,
        conversation: str,
        time: float,
        topic: str = "",
        quote: str = "",
        opposes: tuple[str, ...] = (),
        about: str = "",
    ) -> None:
        self.id = id  # of the row or event, or several joined by "|". Each counts once per lesson
        self.kind = kind
        self.key = key  # the same for every wording of one lesson
        self.text = text  # the rule, as an instruction
        self.conversation = conversation  # a conversation's id, or a run's
        self.time = time  # since the epoch
        self.topic = topic  # one of `levels.TOPICS`, or empty
        self.quote = quote  # the person's words, or what happened
        self.opposes = opposes  # the keys of lessons that cannot hold together with this one
        self.about = about  # the recipe, command or criterion that it holds for, if not for all

    def __repr__(self) -> str:
        return f"Sighting({vars(self)})"
