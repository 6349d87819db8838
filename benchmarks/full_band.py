"""What becomes of the band above 8 kHz, which no method sees.

    python benchmarks/full_band.py MODEL... --speech FILE... --noise FILE... [--snr 10]

The speech files are joined at 48 kHz, and mixed with white noise and with each noise file, and with a whine of 10 kHz
that is 20 dB under the speech. All figures are in dB: the SNR above 8 kHz, which is 0 if that band is removed; the
change of that band in the quietest fifth of the speech's frames; and the speech's gain, as the regression of the output
on the clean speech, below, at and above the crossover.
"""

import argparse
from pathlib import Path

import numpy as np

import lmsenh
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.stft import Stft, power
from lmsenh.io.audio.files import read_audio

RATE = 48000
STFT = Stft(1536, 768, 1536)
HERTZ = np.linspace(0, RATE / 2, STFT.bins)
BANDS = (6, 7), (7, 8), (8, 9), (9, 16)  # kHz


def figures(clean: np.ndarray, noisy: np.ndarray, enhanced: np.ndarray) -> str:
    speech, before, after = map(STFT.analyse, (clean, noisy, enhanced))
    upper, levels = HERTZ >= 8000, power(speech).sum(axis=1)
    pauses = np.ix_(levels <= np.quantile(levels, 0.2), upper)
    ratios = [power(speech)[:, upper].sum() / power(each - speech)[:, upper].sum() for each in (before, after)]
    ratios.append(power(after)[pauses].sum() / power(before)[pauses].sum())
    for low, high in BANDS:
        band = (1000 * low <= HERTZ) & (1000 * high > HERTZ)
        ratios.append(((after * speech.conj()).real[:, band].sum() / power(speech)[:, band].sum()) ** 2)
    return " | ".join(f"{10 * np.log10(ratio):.1f}" if np.isfinite(ratio) else "" for ratio in ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--speech", nargs="+", type=Path, required=True, help="clean speech at 44.1 kHz or more")
    parser.add_argument("--noise", nargs="*", type=Path, default=[])
    parser.add_argument("--snr", type=float, default=10, help="in dB, over the whole band")
    args = parser.parse_args()
    clean = np.concatenate([one_channel(*read_audio(path, RATE)) for path in args.speech])
    noises = {path.stem: np.resize(one_channel(*read_audio(path, RATE)), len(clean)) for path in args.noise}
    noises["white"] = np.random.default_rng(0).standard_normal(len(clean), np.float32)
    scale = clean.std() * 10 ** (-args.snr / 20)
    mixtures = {"none": clean} | {name: clean + scale / noise.std() * noise for name, noise in noises.items()}
    mixtures["whine"] = clean + 0.1 * clean.std() * np.sqrt(2) * np.sin(
        2 * np.pi * 10000 / RATE * np.arange(len(clean))
    )
    bands = " | ".join(f"{low}-{high} kHz" for low, high in BANDS)
    print(f"| Method | Noise | SNR in | SNR out | Pauses | {bands} |\n" + "|---" * (5 + len(BANDS)) + "|")
    for model in args.models:
        enhancer = lmsenh.load(model)
        for name, noisy in mixtures.items():
            with np.errstate(divide="ignore", invalid="ignore"):  # clean speech has no finite SNR
                print(f"| `{enhancer.name}` | {name} | {figures(clean, noisy, enhancer.enhance(noisy, RATE))} |")


if __name__ == "__main__":
    main()
