"""The measures that the report knows, under their names in results.csv."""

from dataclasses import dataclass

AUDIO = "_audio"
"""Ends the name of a score from the audio of a system whose own features give its main score."""


@dataclass(frozen=True)
class Measure:
    title: str
    heading: str  # of a column
    digits: int
    higher_is_better: bool


SIGNAL = {
    "pesq_nb": Measure("Narrow-band PESQ", "PESQ narrow", 2, True),
    "pesq_wb": Measure("Wide-band PESQ", "PESQ wide", 2, True),
    "stoi": Measure("STOI", "STOI", 3, True),
    "si_sdr": Measure("SI-SDR (dB)", "SI-SDR dB", 1, True),
    "seg_snr": Measure("Segmental SNR (dB)", "Seg. SNR dB", 1, True),
    "cep_dist": Measure("Cepstral distortion (dB)", "Cep. dist. dB", 2, False),
}
RECOGNITION = {
    "keyword_accuracy": Measure("Keyword accuracy (%), clean-condition training", "Keywords %", 1, True),
    "keyword_accuracy_multi": Measure("Keyword accuracy (%), multi-condition training", "Keywords % multi", 1, True),
    "wer": Measure("Word error rate (%), clean-condition training", "WER %", 1, False),
    "wer_multi": Measure("Word error rate (%), multi-condition training", "WER % multi", 1, False),
}
MEASURES = RECOGNITION | SIGNAL
