"""A bigram of general English for Kaldi, from the trigram that comes with PocketSphinx and a recipe's own text.

That trigram is read through its probabilities alone: PocketSphinx 5 crashes when it writes the model as an ARPA file.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from lmsenh.asr.language import read_cmudict
from lmsenh.asr.ngrams import END, NEVER, START, Ngrams, estimate_bigram

Probability = Callable[..., float]
"""Of a word, given no word or one word before it."""

_LOG_BASE = math.log(1.0001)  # of PocketSphinx's integer log probabilities


def english_bigram(sentences: Sequence[Sequence[str]], words: int, pairs: int, own_share: float = 0.3) -> Ngrams:
    """An upper-case bigram of the likeliest `words` of general English, and those of `sentences` that CMUdict has."""
    from pocketsphinx import NGramModel, get_model_path

    model = NGramModel.readfile(get_model_path("en-us/en-us.lm.bin"))

    def general(*said: str) -> float:
        return math.exp(model.prob([word.lower() for word in said]) * _LOG_BASE)

    known = {word.upper(): general(word) for word in read_cmudict()}
    spoken = known.keys() & {word for sentence in sentences for word in sentence}
    vocabulary = spoken.union(heapq.nlargest(words, known, known.__getitem__))
    return interpolate(general, estimate_bigram(sentences, vocabulary), own_share, pairs)


def interpolate(general: Probability, own: Ngrams, own_share: float, pairs: int, tried: int = 10) -> Ngrams:
    """The mixture of two bigrams over the words of `own`, with the `pairs` that gain most over their unigram.

    The pairs of `own` compete with `tried` times as many others as are kept: those of the commonest words.
    """

    def mixed(second: str, first: str) -> float:
        entry = own[first, second][0] if (first, second) in own else own[first,][1] + own[second,][0]
        return own_share * 10**entry + (1 - own_share) * general(second, first)

    words = [entry[0] for entry in own if len(entry) == 1 and entry != (START,)]
    unigram = {word: own_share * 10 ** own[word,][0] + (1 - own_share) * general(word) for word in words}
    total = sum(unigram.values())
    unigram = {word: probability / total for word, probability in unigram.items()}

    def gains() -> Iterator[tuple[float, str, str, float]]:
        for first, second in {*_common_pairs(unigram, tried * pairs), *(entry for entry in own if len(entry) == 2)}:
            if (probability := mixed(second, first)) > unigram[second]:
                joint = unigram[END if first == START else first] * probability
                yield joint * math.log(probability / unigram[second]), first, second, probability

    kept: dict[str, dict[str, float]] = defaultdict(dict)
    for _, first, second, probability in heapq.nlargest(pairs, gains()):
        kept[first][second] = probability
    return _backed_off(unigram, kept)


def _common_pairs(unigram: Mapping[str, float], count: int) -> Iterator[tuple[str, str]]:
    """About `count` pairs: by Zipf's law, those with the least product of their words' ranks."""
    ranked = sorted(unigram, key=unigram.__getitem__, reverse=True)
    for rank, first in enumerate(ranked, 1):
        for second in ranked[: math.ceil(count / math.log(len(ranked) + 1) / rank)]:
            yield START if first == END else first, second


def _backed_off(unigram: Mapping[str, float], kept: Mapping[str, Mapping[str, float]]) -> Ngrams:
    """The bigram, with back-off weights under which each word's successors sum to 1."""
    model: Ngrams = {}
    for first in [START, *unigram]:
        successors = kept.get(first, {})
        left, covered = 1 - sum(successors.values()), sum(map(unigram.__getitem__, successors))
        model[first,] = (math.log10(unigram[first]) if first in unigram else NEVER, math.log10(left / (1 - covered)))
        model |= {(first, second): (math.log10(value), 0.0) for second, value in sorted(successors.items())}
    return model
