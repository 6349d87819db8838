"""Write a data directory's features as HTK files, with their script list and an MLF of the transcripts."""

from pathlib import Path

import numpy as np

from lmsenh.asr.inputs import Speech, SpeechTask
from lmsenh.dsp.kaldi_mfcc import CEPSTRA
from lmsenh.io.atomic import Output, file_name, write_text
from lmsenh.io.htk import MFCC_0_D_A_Z, write_htk
from lmsenh.io.mlf import format_mlf, quoted
from lmsenh.jobs.step import Step
from lmsenh.jobs.work import Work

SCRIPT, LABELS = "features.scp", "words.mlf"


def in_htk_order(features: np.ndarray) -> np.ndarray:
    """Move C0 to the end of the cepstra and of each of their differences, and give it HTK's scale."""
    blocks = np.roll(features.reshape(len(features), 3, CEPSTRA), -1, axis=2)
    blocks[..., -1] *= np.sqrt(2)
    return blocks.reshape(features.shape)


class Export(SpeechTask):
    def run(self, item: str, output: Output) -> str:
        name = f"features/{file_name(item)}.mfc"
        write_htk(output(name), in_htk_order(self.speech.spoken[item].features()), MFCC_0_D_A_Z)
        return name


def export_htk(speech: Speech, out: Path) -> Step:
    def make(work: Work) -> None:
        names = work.map(Export, speech.settings, speech.items(work), "export", "utt")
        if "text" in speech.data.tables:
            write_text(work.output(LABELS), format_mlf(speech.texts))
        paths = [quoted(str(out.absolute() / names[key])) for key in speech.spoken]
        write_text(work.output(SCRIPT), "".join(f"{path}\n" for path in paths))

    return Step(out, "htk", {"input": speech.kind}, speech.inputs(), make)
