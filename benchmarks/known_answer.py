"""The paper's LMS on its own corpus's utterances in a known noise and channel: what each iteration finds.

A frame is found if it is mapped to its own place in the corpus. Speech frames are those less than 10 dB below the
utterance's mean power, which is the noise's level at the default SNR. Errors are root mean squares over the bands, in
dB: of the channel less its mean, and of the noise's mean log power.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import signal

from lmsenh.api import open_enhancer
from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.audio.files import read_audio
from lmsenh.lms.corpus.features import HOP, level
from lmsenh.lms.method import Lms
from lmsenh.method.settings import parse_changes
from lmsenh.protocols.signals import at_level, excerpt
from lmsenh.runtime.program import positive, run_main

DECIBELS = 10 / np.log(10)
SPEECH = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an LMS model, trained with --preset paper")
    parser.add_argument("noises", type=Path, nargs="+", metavar="NOISE", help="recordings, which are taken in turn")
    parser.add_argument("--utterances", type=positive, default=12, help="drawn from the corpus")
    parser.add_argument("--snr", type=float, default=10, help="in dB")
    parser.add_argument("--band", type=positive, nargs=2, metavar="HZ", help="a first-order band-pass as the channel")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change settings")


def outcomes(method: Lms, utterance: int, noise: np.ndarray, args: argparse.Namespace) -> Iterator[list[float]]:
    """For each iteration: speech frames found and in all, the share of all frames, squared errors, mean length."""
    corpus, front = method.corpus, method.front
    first, end = corpus.starts[utterance : utterance + 2]
    speech = corpus.samples(np.array(first), 0, (end - first) * HOP)
    channel = np.zeros(len(front.bank))
    if args.band:
        response = signal.butter(1, args.band, "band", fs=RATE)
        speech = signal.lfilter(*response, speech)
        channel = np.log(front.bank @ np.abs(signal.freqz(*response, front.stft.bins, include_nyquist=True)[1]) ** 2)
    added = at_level(excerpt("noise", noise, len(speech), np.random.default_rng(utterance)), -args.snr)
    mixed = at_level(speech) + added
    y, true_noise = (
        front.log_mel(front.density(front.stft.analyse((part / level(mixed)).astype(np.float32))))[: end - first]
        for part in (mixed, added)
    )
    power = np.exp(corpus.features[first:end], dtype=float) @ front.spread.mean(axis=1)
    for found in method.paper_search.explain(y).passes:
        is_found = found.best_frames() == np.arange(first, end)
        noise_error = np.mean((found.noise_mean - true_noise).mean(axis=0) ** 2)
        shares = is_found[power > SPEECH].sum(), np.sum(power > SPEECH), is_found.mean()
        yield [*shares, np.var(found.channel - channel), noise_error, found.lengths.mean()]


def run(args: argparse.Namespace) -> int:
    method = open_enhancer(args.model, "paper", parse_changes(args.set) | {"paper_stop_change": 0}).method
    if not isinstance(method, Lms):
        raise InputError(f"{args.model}: is not an LMS model")
    noises = [read_audio(path, RATE)[0].mean(axis=1) for path in args.noises]
    drawn = np.random.default_rng(0).permutation(len(method.corpus.starts) - 1)[: args.utterances]
    rows = [list(outcomes(method, one, noises[number % len(noises)], args)) for number, one in enumerate(drawn)]
    print("| Iteration | Speech frames found | All frames | Channel error, dB | Noise error, dB | Mean length |")
    print("|---|---|---|---|---|---|")
    for number, (found, frames, share, *errors, length) in enumerate(np.mean(rows, axis=0), 1):
        channel, noise = np.sqrt(errors) * DECIBELS
        print(f"| {number} | {found / frames:.1%} | {share:.1%} | {channel:.2f} | {noise:.2f} | {length:.1f} |")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
