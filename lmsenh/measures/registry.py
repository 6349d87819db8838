"""The table of signal measures, by their names in results.csv."""

from lmsenh.measures import Measure
from lmsenh.registry import imported

MEASURES = {
    "pesq_nb": "lmsenh.measures.pesq:NARROW_BAND",
    "pesq_wb": "lmsenh.measures.pesq:WIDE_BAND",
    "stoi": "lmsenh.measures.stoi:STOI",
    "si_sdr": "lmsenh.measures.si_sdr:SI_SDR",
    "seg_snr": "lmsenh.measures.segmental_snr:SEGMENTAL_SNR",
    "cep_dist": "lmsenh.measures.cepstral_distortion:CEPSTRAL_DISTORTION",
}


def signal_measures() -> dict[str, Measure]:
    return {name: imported(entry) for name, entry in MEASURES.items()}
