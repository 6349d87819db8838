"""Text normalisation, which is the same for references and hypotheses."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache

from lmsenh.errors import InputError
from lmsenh.runtime.extras import lacking

NORMALISERS = ("auto", "none", "basic", "english")
UNITS = ("auto", "words", "characters")
# Thai and Lao, Tibetan, Myanmar, Khmer, kana, and the Han characters
_SPACELESS = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U000323af]"
)
_TAG = re.compile(r"\[[^][]*\]|<[^<>]*>")
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc", "'''")
_ENGLISH = re.compile(
    "the|and|of|to|that|with|you|your|it|he|she|they|his|her|is|was|are|not|this|what|for|at|have|by|from|please|yes"
    "|zero|one|two|three|four|five|six|seven|eight|nine|twenty|thirty|forty|fifty|hundred"
)
_ENGLISH_SHARE = 0.1  # of the words. English prose has about 0.3, and Dutch 0.03
_DESCRIPTIONS = {
    "basic": "letter case, punctuation and tags such as [noise] do not count",
    "english": (
        "letter case, punctuation, fillers and words in brackets do not count, and Whisper's English normaliser "
        "writes numbers, contractions and spellings in one way"
    ),
}


def basic(text: str) -> str:
    """Lower case, without tags and punctuation. Accents, and apostrophes inside words, stay.

    >>> basic("Qu'est-ce que c'est ? [rire] 'Straße'!")
    "qu'est ce que c'est strasse"
    """
    text = _TAG.sub(" ", unicodedata.normalize("NFKC", text).translate(_APOSTROPHES)).casefold()
    kinds = ((one, unicodedata.category(one)) for one in text)
    kept = "".join(one if kind[0] in "LMN" or one == "'" else " " for one, kind in kinds if kind != "Cf")
    return " ".join(filter(None, (word.strip("'") for word in kept.split())))


def plain(text: str) -> str:
    """Written text as words for a lexicon. Unlike `basic`, it leaves numbers as a normaliser can still read them.

    >>> plain('"Twenty-two," he said [sighs]: $3.50, or 5%.')
    'twenty two he said $3.50 or 5%'
    """
    words = re.sub("[-\u2010-\u2015]", " ", _TAG.sub(" ", text.translate(_APOSTROPHES))).lower().split()
    marks = "".join(one for one in set(text + "'") - {"%"} if unicodedata.category(one).startswith("P"))
    return " ".join(filter(None, (word.strip(marks) for word in words)))


def english(text: str) -> str:
    words = _whisper_normaliser()(unicodedata.normalize("NFKC", text).translate(_APOSTROPHES)).split()
    return " ".join(word for word in words if any(map(str.isalnum, word)))  # it leaves the full stop after a number


@cache
def _whisper_normaliser() -> Callable[[str], str]:
    if message := lacking("Normalising English", "whisper_normalizer"):
        raise InputError(f"{message}. `--normaliser basic` does without it")
    from whisper_normalizer.english import EnglishTextNormalizer

    return EnglishTextNormalizer()


def language_of(references: Collection[str]) -> str:
    """`en` if the references look English, and else nothing."""
    text = basic(" ".join(references))
    common = sum(bool(_ENGLISH.fullmatch(word)) for word in text.split())
    is_latin = len(_SPACELESS.findall(text)) < common
    return "en" if is_latin and common >= _ENGLISH_SHARE * len(text.split()) else ""


def is_written(references: Collection[str]) -> bool:
    """Whether the references have the mixed case or the punctuation of written text."""
    text = _TAG.sub(" ", " ".join(references))
    return text not in (text.lower(), text.upper()) or bool(re.search(r"\w\w[,;?!](\s|$)|\w{4}\.(\s|$)", text))


def is_spelt_otherwise(references: Collection[str], vocabulary: Collection[str]) -> bool:
    """Whether most references have a word that the vocabulary holds only in another case or without punctuation."""
    known, folded = set(vocabulary), {word.casefold() for word in vocabulary}
    unknown = {word for text in references for word in text.split()} - known
    respelt = {word for word in unknown if basic(word) in folded}
    return 2 * sum(not respelt.isdisjoint(text.split()) for text in references) > len(references)


@dataclass(frozen=True)
class Normalisation:
    normaliser: str = "none"
    unit: str = "words"  # or characters, or mixed: characters in the scripts that have no spaces
    keeps_places: bool = False  # no two words become one, as the places of keywords need

    @classmethod
    def choose(
        cls, references: Collection[str], normaliser: str, language: str = "", unit: str = "auto", places: bool = False
    ) -> "Normalisation":
        """Resolve `auto` from the references alone, so that every system is scored alike."""
        if normaliser == "auto":
            is_english = re.fullmatch(r"en([-_].*)?|english", language.lower() or language_of(references))
            normaliser = "english" if is_english else "basic"
        if unit == "auto":
            spaced = [" " in one.strip() for one in references if _SPACELESS.search(one)]
            unit = "mixed" if spaced and (normaliser != "none" or 2 * sum(spaced) < len(spaced)) else "words"
        return cls(normaliser, unit, places)

    def __call__(self, text: str) -> list[str]:
        if self.normaliser != "none":
            normalise = english if self.normaliser == "english" else basic
            text = " ".join(map(normalise, text.split() if self.keeps_places else [text]))
        if self.unit == "characters":
            return list("".join(text.split()))
        return (_SPACELESS.sub(r" \g<0> ", text) if self.unit == "mixed" else text).split()

    @property
    def description(self) -> str:
        """The normalisation's description in the report. Empty if the words are scored as they are."""
        sentences = {
            "mixed": "In scripts without spaces, each character counts as a word.",
            "characters": "Each character counts as a word, and spaces do not count.",
        }
        how = _DESCRIPTIONS.get(self.normaliser)
        return f"{f'In references and hypotheses alike, {how}.' if how else ''} {sentences.get(self.unit, '')}".strip()
