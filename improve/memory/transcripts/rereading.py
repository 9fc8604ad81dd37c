"""Keeps a person's decisions when a row that is read again gives its lesson under another key.

That happens after an upgrade, if the rules now know another word or take more of a sentence.
"""

from improve.memory import curate
from improve.memory.lessons import REJECTED
from improve.memory.sighting import Sighting
from improve.memory.store import Store, checksum_of


def add_as_decided(store: Store, sightings: list[Sighting]) -> int:
    """Store a transcript's sightings, and return how many were new evidence."""
    taught = {it.id: store.checksums_taught_by(it.id) for it in sightings}
    if not any(taught.values()):
        return store.add(sightings)
    stored = {checksum_of(key) for (key,) in store.rows("SELECT key FROM lessons")}
    not_forgotten = [it for it in sightings if taught[it.id] <= stored]
    added = store.add(not_forgotten)

    rejected = store.rows("SELECT key, text FROM lessons WHERE feedback = ?", REJECTED)
    still_found = {it.key for it in sightings}
    replaced = {checksum_of(key): text for key, text in rejected if key not in still_found}
    for sighting in not_forgotten:
        earlier = taught[sighting.id]
        texts = [replaced[checksum] for checksum in earlier if checksum in replaced]
        is_reworded = any(text in sighting.text or sighting.text in text for text in texts)
        is_new_to_the_row = checksum_of(sighting.key) not in earlier
        if is_reworded and is_new_to_the_row and curate.is_undecided(store, sighting.key):
            curate.give_feedback(store, sighting.key, REJECTED)
    return added
