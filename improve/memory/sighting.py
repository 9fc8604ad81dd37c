"""What a source hands to the store."""

PREFERENCE, ERROR, REVERT = "preference", "error", "revert"
LONGEST_RULE = 200
LONGEST_QUOTE = 200
OWN_LESSONS = "Lessons from earlier work on this project."  # opens what we tell, so that no source learns it back


class Sighting:
    """One dated sighting of a lesson. A plain class, since `dataclasses` would double a hook's time."""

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
        self.id = (
            id  # of the row or event, or several between bars. One lesson counts once for each
        )
        self.kind = kind
        self.key = key  # the same for every wording of one lesson
        self.text = text  # the rule, as an instruction
        self.conversation = conversation  # a conversation's id, or a run's
        self.time = time  # since the epoch
        self.topic = topic  # one of `levels.TOPICS`, or empty
        self.quote = quote  # the person's words, or what happened
        self.opposes = opposes  # the keys of lessons that cannot hold together with this one
        self.about = about  # the only recipe that it is relevant to, if any

    def __repr__(self) -> str:
        return f"Sighting({vars(self)})"
