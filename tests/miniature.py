"""Miniature WSJ0, Aurora 4 and CHiME-1 trees in the corpora's layouts and file formats, spoken by a toy voice."""

import itertools
import zlib

import numpy as np
import soundfile

from lmsenh.recipe.grid import sentence

RATE = 16000
WORDS = ["STOCKS", "DIDN'T", "RISE", "I.", "BUY-BACK"]
SNRS = {"m6dB": -6, "m3dB": -3, "0dB": 0, "3dB": 3, "6dB": 6, "9dB": 9}
CODES = ["bbaf2n", "lgbg3p", "prih4s", "swwj5a", "bgij2a", "lrwf3n", "pwag4p", "sbbh5s"]


def noise(seed, shape, level):
    return level * np.random.default_rng(zlib.crc32(seed.encode())).normal(size=shape)


def speak(name, text, samples=2400):
    """Each word is a buzz under two resonances of its own. The pitch follows from `name`."""
    harmonics = (110 + zlib.crc32(name.encode()) % 20) * np.arange(1, 40)
    waves = np.sin(2 * np.pi * np.outer(np.arange(samples) / RATE, harmonics)) * np.hanning(samples)[:, None] ** 0.3
    parts = []
    for word in text.split():
        peaks = np.random.default_rng(zlib.crc32(word.encode())).uniform([300, 1500], [1400, 4200])
        parts.append(0.05 * waves @ (1 / (1 + ((harmonics[:, None] - peaks) / 120) ** 2)).sum(axis=1))
    voice = np.pad(np.concatenate(parts), 1600)
    return voice + noise(name, len(voice), 0.001)


def pcm(audio):
    return np.rint(audio * 32767).astype(np.int16)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def put_wav(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, pcm(audio), RATE)


def shorten(samples):
    """Version 2 of the shorten format, with first differences in Rice codes."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + format(value % (1 << bits) | 1 << bits, "b")[1:]

    def long(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    little_endian_16, difference, finish, block_size, energy = 5, 1, 4, 5, 8
    stream = [long(value) for value in (little_endian_16, 1, 256, 0, 0, 0)]  # channels, block, LPC, means, skipped
    steps = np.diff(samples.astype(int), prepend=0)
    for start in range(0, len(steps), 256):
        block = steps[start : start + 256].tolist()
        if len(block) < 256:
            stream += [rice(block_size, 2), long(len(block))]
        stream += [
            rice(difference, 2),
            rice(energy, 3),
            *(rice(2 * n if n >= 0 else ~(2 * n), energy + 1) for n in block),
        ]
    bits = "".join([*stream, rice(finish, 2)])
    bits += "0" * (-len(bits) % 32)
    return b"ajkg\x02" + int(bits, 2).to_bytes(len(bits) // 8, "big")


def sphere(samples, packed=True):
    coding = "pcm,embedded-shorten-v2.00" if packed else "pcm"
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {len(samples)}\nsample_rate -i {RATE}\n"
        f"sample_n_bytes -i 2\nsample_byte_format -s2 01\nsample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    return header.encode().ljust(1024) + (shorten(samples) if packed else samples.astype("<i2").tobytes())


def compress(text):
    """The format of compress(1), with a code for each byte. Codes widen as the unused dictionary grows."""
    value = shift = 0
    for number, byte in enumerate(text.encode()):
        value |= byte << shift
        shift += (256 + number).bit_length()
    return b"\x1f\x9d\x90" + value.to_bytes(-(-shift // 8), "little")


def bigram():
    words = ["<s>", "</s>", *WORDS]
    pairs = [f"-0.8 {first} {second}" for first in ["<s>", *WORDS] for second in words[1:]]
    unigrams = [f"-0.8 {word} -0.3" for word in words]
    counts = [f"ngram 1={len(unigrams)}", f"ngram 2={len(pairs)}"]
    return "\n".join(["A notice", "\\data\\", *counts, "\\1-grams:", *unigrams, "\\2-grams:", *pairs, "\\end\\", ""])


def wsj_texts():
    """Part of the corpus -> utterance id -> words."""
    orders = [" ".join(order) for order in itertools.permutations(WORDS)][::7]
    training = [f"{speaker}c020{number}" for speaker in ("011", "01i") for number in "12345a"]
    return {
        "si_tr_s": dict(zip(training, orders, strict=False)),
        "si_dt_05": {"050c0301": orders[-3]},
        "si_et_05": {"440c0201": orders[-2], "441c020a": orders[-1]},
    }


def write_wsj0(root, discs=True, upper=False):
    """The first training utterance of each speaker is shortened; the rest are plain, which saves the tests time."""

    def place(disc, name):
        return root / (disc if discs else "") / (name.upper() if upper else name)

    for part, texts in wsj_texts().items():
        for session, names in itertools.groupby(texts, lambda name: name[:6]):
            lines = []
            for name in names:
                spelt = texts[name].capitalize().replace("'", "\\'").replace(".", "\\.").replace("rise", "<rise> .")
                lines.append(f"[loud_breath] {spelt} [<door_slam] ({name})\n")
                if part == "si_tr_s":
                    audio = sphere(pcm(speak(name, texts[name])), packed=name.endswith("1"))
                    put(place("11-1.1", f"wsj0/{part}/{name[:3]}/{name}.wv1"), audio)
                    put(place("11-7.1", f"wsj0/{part}/{name[:3]}/{name}.wv2"), b"the second microphone")
            put(place("11-10.1", f"wsj0/transcrp/dots/{part}/{session[:3]}/{session}00.dot"), "".join(lines))
    put(place("11-13.1", "wsj0/doc/lng_modl/base_lm/bcb05cnp.z"), compress(bigram()))
    return root


def write_aurora4(root, dev_parent=True):
    texts = wsj_texts()
    for number, (kind, part) in itertools.product(range(1, 15), [("test", "si_et_05"), ("devtest", "si_dt_05")]):
        lines, (second_microphone, noisy) = [], divmod(number - 1, 7)
        for name, text in texts[part].items():
            audio = speak(name, text)
            audio = np.convolve(audio, [0.5, 0.4], "same") if second_microphone else audio
            audio += noise(f"{name}{noisy}", len(audio), 0.003 * noisy)
            lines.append(f"{kind}_{number:02}_16k/{name[:3]}_16k/{name}.wv{1 + second_microphone}")
            parent = f"dev_{number:02}" if dev_parent and kind == "devtest" else ""
            put(root / parent / lines[-1], pcm(audio).astype(">i2").tobytes())
        put(root / f"lists/{kind}{number:02}_0330_16k.list", "".join(f"{line} 1\n" for line in lines))
    for kind, level in [("clean_sennh", 0), ("multicondition", 0.006)]:
        files = {}
        for number, (name, text) in enumerate(texts["si_tr_s"].items()):
            audio = speak(name, text)
            microphone = 1 + number % 2 * bool(level)
            files[f"training_{kind}_16k/{name[:3]}_16k/{name}.wv{microphone}"] = audio + noise(kind, len(audio), level)
        for listed, audio in files.items():
            put(root / listed, pcm(audio).astype(">i2").tobytes())
        put(root / f"lists/training_{kind}_16k.list", "".join(f"{listed}\n" for listed in files))
    return root


def write_chime1(root):
    """Two speakers, whose numbers sort differently as text. Only the dev set has references."""
    corpus = root / "PCCdata16kHz"

    def heard(speaker, code):
        voice = speak(f"{speaker}{code}", sentence(code), 2000)
        return voice[:, None] + noise(f"{speaker}{code}room", (len(voice), 2), 0.001)

    def background(seed, samples):
        source = noise(seed, samples, 1)
        return np.stack([source, np.roll(source, 5)], axis=1) * 0.01 + noise(seed + "own", (samples, 2), 0.002)

    for speaker, code in itertools.product((2, 10), CODES):
        put_wav(corpus / f"train/reverberated/id{speaker}/{code}.wav", heard(speaker, code))
    put_wav(corpus / "train/background/CR_lounge_1.wav", background("lounge", 4 * RATE))
    for part, speaker, code in [("devel", 2, "bgaf3s"), ("test", 2, "lbij4n"), ("test", 10, "swbg2p")]:
        voice = heard(speaker, code)
        for folder, snr in SNRS.items():
            mixture = voice + background(code + folder, len(voice)) * 10 ** (-snr / 20)
            put_wav(corpus / f"{part}/isolated/{folder}/s{speaker}_{code}.wav", mixture)
        if part == "devel":
            put_wav(corpus / f"devel/isolated/clean/s{speaker}_{code}.wav", voice)
    return root
