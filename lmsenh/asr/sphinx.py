"""PocketSphinx with its own en-us acoustic model, for machines that have no Kaldi."""

import re
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.asr import ngrams
from lmsenh.asr.inputs import Speech, Spoken
from lmsenh.asr.language import Language, Lexicon, given_model, load_language, read_cmudict
from lmsenh.asr.recogniser import Recogniser, Summary, Training
from lmsenh.errors import InputError
from lmsenh.io.atomic import Output, write_text
from lmsenh.jobs.task import Task
from lmsenh.jobs.work import Work
from lmsenh.runtime.extras import lacking

_DICTIONARY, _ARPA, _GRAMMAR = "sphinx.dict", "sphinx.arpa", "sphinx.fsg"
_OPEN_VOCABULARY = 0.05  # the share of new words above which the training text is too poor a language model


class PocketSphinx(Recogniser):
    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        files = {"dict": self.folder / _DICTIONARY, "lm": self.folder / _ARPA, "fsg": self.folder / _GRAMMAR}
        self._files = {option: str(path) for option, path in files.items() if path.exists()}
        self._words = (self.folder / "words.txt").read_text(encoding="utf-8").split() if self._files else []
        self.has_own_vocabulary = not self._files

    @classmethod
    def missing(cls) -> str | None:
        return lacking("The recogniser PocketSphinx", "pocketsphinx")

    @classmethod
    def prepare(cls, work: Work, training: Training) -> Summary:
        speech = Speech(training.data, "audio")
        sentences = list(speech.texts.values()) if speech.path.exists() and "text" in speech.data.tables else []
        language, choices = "its own general English trigram", []
        if given_model(training.language) or (sentences and not has_open_vocabulary(sentences)):
            language, choices = training.run_on_language(work, WriteLanguage, sentences)
        model = f"PocketSphinx {version('pocketsphinx')}, its en-us acoustic model, denoiser off"
        return Summary(f"{model}, {language}, not tuned", bool(choices), choices)

    def recognise(self, spoken: Spoken) -> list[str]:
        """Decode with a new decoder, since a reused one carries state from the previous utterance."""
        from pocketsphinx import Decoder

        search = {"fwdflat": False, "maxhmmpf": 5000, "bestpath": "fsg" not in self._files}  # it can leave a grammar
        decoder = Decoder(loglevel="FATAL", **search, **self._files)
        decoder.config["remove_noise"] = False  # the acoustic model's feat.params overrides the constructor
        decoder.reinit_feat()
        decoder.start_utt()
        decoder.process_raw(np.rint(spoken.samples() * 32767).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
        heard = found.hypstr if (found := decoder.hyp()) else ""
        return [" ".join(self._words[int(name[1:])] for name in heard.split()) if self._words else heard]


class WriteLanguage(Task):
    def run(self, item: Any, output: Output) -> tuple[str, list[int]]:
        folder, sentences = item
        language = load_language(Path(folder), sentences)
        for name, content in language_files(language).items():
            write_text(output(name), content)
        return language.description, language.choices


def has_open_vocabulary(sentences: Sequence[Sequence[str]]) -> bool:
    """Good-Turing: the words seen once estimate a new text's OOV rate. Repeated sentences count once."""
    counts = Counter(word for sentence in set(map(tuple, sentences)) for word in sentence)
    return list(counts.values()).count(1) > _OPEN_VOCABULARY * counts.total()


def language_files(language: Language) -> dict[str, str]:
    """File name -> content. Words are written w0, w1, ..., so that no spelling means anything to PocketSphinx."""
    lexicon = _english_lexicon(language.lexicon)
    names = {word: f"w{number}" for number, word in enumerate(lexicon)}
    lines = [
        f"{names[word]}{f'({number})' if number > 1 else ''} {' '.join(phones)}\n"
        for word, variants in lexicon.items()
        for number, phones in enumerate(variants, 1)
    ]
    files = {"words.txt": "".join(f"{word}\n" for word in lexicon), _DICTIONARY: "".join(lines)}
    if isinstance(language.model, list):
        arcs = [
            f"TRANSITION {state} {state + 1} {1 / len(slot):.9f} {names[word]}"
            for state, slot in enumerate(language.model)
            for word in slot
        ]
        last = len(language.model)
        head = ["FSG_BEGIN recipe", f"NUM_STATES {last + 1}", "START_STATE 0", f"FINAL_STATE {last}"]
        return files | {_GRAMMAR: "\n".join([*head, *arcs, "FSG_END\n"])}
    renamed = {tuple(names.get(word, word) for word in words): entry for words, entry in language.model.items()}
    return files | {_ARPA: ngrams.format_arpa(renamed)}


def _english_lexicon(lexicon: Lexicon) -> Lexicon:
    """A word's own pronunciations if they are in the acoustic model's phones, stress aside, and else CMUdict's."""
    cmudict = read_cmudict()
    known = {phone for variants in cmudict.values() for phones in variants for phone in phones}
    result = {}
    for word, variants in lexicon.items():
        plain = {tuple(re.sub("[012]$", "", phone).upper() for phone in phones) for phones in variants}
        result[word] = sorted(filter(known.issuperset, plain)) or cmudict.get(word.lower(), [])
        if not result[word]:
            raise InputError(f"PocketSphinx knows neither the word {word!r} nor its phones; use --recogniser kaldi")
    return result
