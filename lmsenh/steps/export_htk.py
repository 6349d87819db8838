"""Write a data directory's features as HTK files, with their script list, an MLF and HCopy's config."""

from pathlib import Path

import numpy as np

from lmsenh.asr.features import FRONT_END
from lmsenh.asr.inputs import Speech, SpeechTask
from lmsenh.dsp.kaldi_mfcc import CEPSTRA, MFCC
from lmsenh.errors import InputError
from lmsenh.io.atomic import Output, file_name, write_text
from lmsenh.io.htk import MFCC_0_D_A_Z, script_line, write_htk
from lmsenh.io.htk.mlf import format_mlf
from lmsenh.jobs.step import Step
from lmsenh.jobs.work import Work

SCRIPT, LABELS, CONFIG = "features.scp", "words.mlf", "hcopy.conf"
HCOPY = f"""\
# HCopy -C {CONFIG} in.wav out.mfc makes features that match these, from 16-bit audio at 16 kHz.
SOURCEFORMAT = WAV
TARGETKIND = MFCC_0_D_A_Z
TARGETRATE = 100000.0
WINDOWSIZE = {MFCC.frame_length * 10_000:.1f}
ZMEANSOURCE = T
PREEMCOEF = {MFCC.preemphasis_coefficient}
USEHAMMING = T
USEPOWER = T
NUMCHANS = {MFCC.num_mel_bins}
LOFREQ = {MFCC.low_freq:g}
HIFREQ = {MFCC.top_freq:g}
NUMCEPS = {CEPSTRA - 1}
CEPLIFTER = {MFCC.cepstral_lifter:g}
SAVECOMPRESSED = F
SAVEWITHCRC = F
"""


def in_htk_order(features: np.ndarray) -> np.ndarray:
    """Move C0 to the end of the cepstra and of each of their differences, and give it HTK's scale."""
    blocks = np.roll(features.reshape(len(features), 3, CEPSTRA), -1, axis=2)
    blocks[..., -1] *= np.sqrt(2)
    return blocks.reshape(features.shape)


def _name(key: str) -> str:
    return f"features/{file_name(key)}.mfc"


class Export(SpeechTask):
    def run(self, item: str, output: Output) -> None:
        write_htk(output(_name(item)), in_htk_order(self.speech.spoken[item].features()), MFCC_0_D_A_Z)


def export_htk(speech: Speech, out: Path) -> Step:
    def make(work: Work) -> None:
        if speech.kind == "feats" and (mismatch := speech.mismatch(FRONT_END)):
            raise InputError(f"{mismatch}, or give --input audio")
        script = "".join(script_line(out.absolute(), _name(key)) for key in speech.spoken)
        work.map(Export, speech.settings, speech.items(work), "export", "utt")
        if "text" in speech.data.tables:
            write_text(work.output(LABELS), format_mlf(speech.texts))
        write_text(work.output(CONFIG), HCOPY)
        write_text(work.output(SCRIPT), script)

    return Step(out, "htk", {"input": speech.kind}, speech.inputs(), make)
