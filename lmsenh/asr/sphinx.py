"""PocketSphinx with its own en-us acoustic model, for machines that have no Kaldi."""

import re
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pocketsphinx

from lmsenh.asr import ngrams
from lmsenh.asr.features import read_samples
from lmsenh.asr.language import Language, Lexicon, read_cmudict
from lmsenh.errors import InputError
from lmsenh.jobs.task import Output, Task

_DICTIONARY, _ARPA, _GRAMMAR = "sphinx.dict", "sphinx.arpa", "sphinx.fsg"
_OPEN_VOCABULARY = 0.05  # the share of new words above which the training text is too poor a language model


def has_open_vocabulary(sentences: Sequence[Sequence[str]]) -> bool:
    """By Good and Turing, the words seen once tell how much of a new text will be unseen. Rereadings count once."""
    counts = Counter(word for sentence in set(map(tuple, sentences)) for word in sentence)
    return list(counts.values()).count(1) > _OPEN_VOCABULARY * counts.total()


def describe(language: Language | None) -> str:
    model = language.description if language else "its own general English trigram"
    return f"PocketSphinx {version('pocketsphinx')}, its en-us acoustic model, denoiser off, {model}, not tuned"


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


class SphinxDecoding(Task):
    """Settings: `model`, a directory, and `upper_case` for the general vocabulary. The result is [{key: words}]."""

    def run(self, item: Any, output: Output) -> list[dict[str, str]]:
        folder = Path(self.settings["model"])
        options = {name: str(folder / file) for name, file in [("dict", _DICTIONARY), ("lm", _ARPA), ("fsg", _GRAMMAR)]}
        options = {name: path for name, path in options.items() if Path(path).exists()}
        words = (folder / "words.txt").read_text(encoding="utf-8").split() if options else []
        search = {"fwdflat": False, "maxhmmpf": 5000, "bestpath": "fsg" not in options}  # it can leave a grammar
        decoder = pocketsphinx.Decoder(loglevel="FATAL", **search, **options)
        decoder.config["remove_noise"] = False  # the acoustic model's feat.params overrides the constructor
        decoder.reinit_feat()
        hypotheses = {}
        for entry in item["entries"]:
            decoder.start_utt()
            decoder.process_raw(np.rint(read_samples(entry) * 32767).astype(np.int16).tobytes(), full_utt=True)
            decoder.end_utt()
            heard = found.hypstr if (found := decoder.hyp()) else ""
            if words:
                heard = " ".join(words[int(name[1:])] for name in heard.split())
            hypotheses[entry["key"]] = heard.upper() if self.settings["upper_case"] and not words else heard
        return [hypotheses]
