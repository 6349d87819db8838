"""The table of signal measures, by their names in results.csv."""

from collections.abc import Iterable

from lmsenh.measures import Measure
from lmsenh.runtime.registry import look_up

MEASURES = {
    "pesq_wb": "lmsenh.measures.pesq:WIDE_BAND",
    "pesq_nb": "lmsenh.measures.pesq:NARROW_BAND",
    "csig": "lmsenh.measures.composite:CSIG",
    "cbak": "lmsenh.measures.composite:CBAK",
    "covl": "lmsenh.measures.composite:COVL",
    "stoi": "lmsenh.measures.stoi:STOI",
    "estoi": "lmsenh.measures.stoi:EXTENDED",
    "si_sdr": "lmsenh.measures.si_sdr:SI_SDR",
    "seg_snr": "lmsenh.measures.segmental_snr:SEGMENTAL_SNR",
    "cep_dist": "lmsenh.measures.cepstral_distortion:CEPSTRAL_DISTORTION",
}
REFERENCE_FREE = {
    "dnsmos": "lmsenh.measures.dnsmos:OVERALL",
    "dnsmos_sig": "lmsenh.measures.dnsmos:SPEECH",
    "dnsmos_bak": "lmsenh.measures.dnsmos:BACKGROUND",
}
ALL_MEASURES = MEASURES | REFERENCE_FREE


def default_measures(has_references: bool) -> list[str]:
    return list(MEASURES if has_references else REFERENCE_FREE)


def signal_measures(names: Iterable[str] = MEASURES) -> dict[str, Measure]:
    return {name: look_up(ALL_MEASURES, name, "measure") for name in names}
