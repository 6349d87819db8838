"""A Language as the text files from which Kaldi's tools build their transducers and trees."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from lmsenh.asr import ngrams
from lmsenh.asr.language import Grammar, Language

SILENCE, NOISE = 1, 2  # phones; NOISE stands for any word that the lexicon lacks
UNKNOWN = 1  # that word's number
_EITHER = math.log(2)  # the cost of taking, or of leaving, the optional silence between words

# For each state, the states that it leads to; the last number is the exit.
_SPEECH_HMM = [(0, 1), (1, 2), (2, 3)]
_SILENCE_HMM = [(0, 1, 2, 3), (1, 2, 3, 4), (1, 2, 3, 4), (1, 2, 3, 4), (4, 5)]

Entry = tuple[int, tuple[int, ...]]  # a word and its phones


def word_numbers(language: Language) -> dict[str, int]:
    return {word: number for number, word in enumerate(language.lexicon, UNKNOWN + 1)}


def lang_files(language: Language) -> dict[str, str]:
    """File name -> content. All symbols are numbers, but for words.txt and lm.arpa."""
    words = word_numbers(language)
    names = sorted({phone for variants in language.lexicon.values() for phones in variants for phone in phones})
    phone_numbers = {name: number for number, name in enumerate(names, NOISE + 1)}
    phones = [SILENCE, NOISE, *phone_numbers.values()]
    entries: list[Entry] = [(UNKNOWN, (NOISE,))]
    for word, variants in language.lexicon.items():
        entries += [(words[word], tuple(phone_numbers[name] for name in variant)) for variant in variants]

    backoff_phone, backoff_word = len(phones) + 1, len(words) + UNKNOWN + 1
    entries = _disambiguate(entries, backoff_phone + 1)
    last_mark = max(backoff_phone, *(spelling[-1] for _, spelling in entries))
    symbols = ["<eps>", _unused_name("<unk>", words), *words, "#0", ngrams.START, ngrams.END]
    files = {
        "words.txt": _lines(f"{word} {number}" for number, word in enumerate(symbols)),
        "disambig.int": _lines(range(backoff_phone, last_mark + 1)),
        "sets.int": _lines(phones),
        "roots.int": _lines(f"shared split {phone}" for phone in phones),
        "topo": f"<Topology>\n{_hmm(phones[:2], _SILENCE_HMM)}{_hmm(phones[2:], _SPEECH_HMM)}</Topology>\n",
        "L.txt": _lexicon_fst(entries, backoff_phone, backoff_word),
    }
    if isinstance(language.model, list):
        return files | {"G.txt": _grammar_fst(language.model, words)}
    return files | {"lm.arpa": ngrams.format_arpa(language.model)}


def _lines(items: Iterable[object]) -> str:
    return "".join(f"{item}\n" for item in items)


def _unused_name(name: str, words: Mapping[str, int]) -> str:
    return _unused_name(f"<{name}>", words) if name in words else name


def _disambiguate(entries: Sequence[Entry], first_mark: int) -> list[Entry]:
    """Append disambiguation symbols to homophones and prefixes of other words, so that L o G can be determinised."""
    uses = Counter(phones for _, phones in entries)
    prefixes = {phones[:length] for phones in uses for length in range(1, len(phones))}
    marked: Counter[tuple[int, ...]] = Counter()
    result = []
    for word, phones in entries:
        ambiguous = uses[phones] > 1 or phones in prefixes
        result.append((word, (*phones, first_mark + marked[phones]) if ambiguous else phones))
        marked[phones] += 1
    return result


def _lexicon_fst(entries: Sequence[Entry], backoff_phone: int, backoff_word: int) -> str:
    """Phones to words, with optional silence at both ends and between words."""
    start, between, pause = 0, 1, 2
    arcs: list[tuple[float, ...]] = [
        (start, between, 0, 0, _EITHER),
        (start, pause, 0, 0, _EITHER),
        (pause, between, SILENCE, 0),
        (between, between, backoff_phone, backoff_word),
    ]
    last_state = pause
    for word, phones in entries:
        state = between
        for phone in phones[:-1]:
            last_state += 1
            arcs.append((state, last_state, phone, word))
            state, word = last_state, 0
        arcs += [(state, target, phones[-1], word, _EITHER) for target in (between, pause)]
    return _lines([*(" ".join(map(str, arc)) for arc in arcs), between])


def _grammar_fst(grammar: Grammar, words: Mapping[str, int]) -> str:
    arcs = [
        f"{state} {state + 1} {words[word]} {words[word]} {math.log(len(slot))}"
        for state, slot in enumerate(grammar)
        for word in slot
    ]
    return _lines([*arcs, len(grammar)])


def _hmm(phones: Sequence[int], targets: Sequence[Sequence[int]]) -> str:
    lines = ["<TopologyEntry>", f"<ForPhones> {' '.join(map(str, phones))} </ForPhones>"]
    for state, successors in enumerate(targets):
        chances = (0.75, 0.25) if len(successors) == 2 else [1 / len(successors)] * len(successors)
        arcs = " ".join(f"<Transition> {to} {chance}" for to, chance in zip(successors, chances, strict=True))
        lines.append(f"<State> {state} <PdfClass> {state} {arcs} </State>")
    return _lines([*lines, f"<State> {len(targets)} </State>", "</TopologyEntry>"])
