"""Decode a set in jobs, one utterance an item."""

import logging

from lmsenh.asr.inputs import Speech
from lmsenh.asr.recogniser import Recogniser
from lmsenh.errors import InputError
from lmsenh.jobs.work import Work


def decode(work: Work, recogniser: Recogniser, speech: Speech) -> dict[str, list[str]]:
    """Each utterance's sentences under all the weights, so that a new tuning needs no new decoding.

    An utterance in which nothing was found is left out.
    """
    if missing := recogniser.missing():
        raise InputError(missing)
    settings = recogniser.settings | speech.settings | {"content": work.contents.of_path(recogniser.folder)}
    heard = work.map(type(recogniser), settings, speech.items(work), "decode", "utt")
    if lost := sorted(key for key, sentences in heard.items() if not sentences):
        logging.getLogger("lmsenh").warning(f"No hypothesis for {len(lost)}, such as {lost[0]}: counted as deleted")
    texts = speech.data.tables.get("text", {}).values()
    is_upper = any(word.isupper() and len(word) > 1 for text in texts for word in text.split())
    spell = str.upper if recogniser.has_own_vocabulary and is_upper else str
    return {key: list(map(spell, sentences)) for key, sentences in heard.items() if sentences}
