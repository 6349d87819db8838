"""The figures that the two papers print. They are shown only beside results on the same corpus, marked as theirs."""

_NOISES = ("clean", "airport", "babble", "car", "restaurant", "street", "train")
_AURORA = (*_NOISES, *(f"{noise}_ch" for noise in _NOISES))
_CHIME = ("-6 dB", "-3 dB", "0 dB", "3 dB", "6 dB", "9 dB", "average")
_GROUPS = ("A", "B", "C", "D", "average")


def _row(names: tuple[str, ...], values: str) -> dict[str, str]:
    return dict(zip(names, values.split(), strict=True))


# LMS and DOLPHIN are: measure -> the paper's name of a system -> condition or column -> the figure as printed.

# Ming and Crookes (2014), Tables 2 to 6, on Aurora 4.
LMS = {
    "wer": {
        "Unprocessed": _row(_AURORA, "9.4 53.2 57.7 37.3 49.8 49.5 54.3  48.5 67.6 67.1 60.6 64.4 69.6 68.5")
        | _row(_GROUPS, "9.4 50.3 48.5 66.3 54.1"),
        "LMS": _row(_AURORA, "10.3 20.5 22.5 11.7 24.6 20.3 23.2  15.6 22.6 24.5 22.4 32.9 30.8 29.6")
        | _row(_GROUPS, "10.3 20.5 15.6 27.1 22.3"),
        "LOGMMSE": {"A": "12.1", "B": "46.2"},
        "KLT": {"A": "13.5", "B": "44.6"},
        "Wiener": {"A": "12.5", "B": "49.8"},
        "MBand": {"A": "15.0", "B": "43.2"},
    },
    "seg_snr": {
        "Unprocessed": _row(_AURORA, "10.1 -0.9 -1.5 -5.8 -0.8 -3.3 -3.1  -5.5 -6.5 -6.5 -7.7 -6.4 -6.9 -6.9"),
        "LMS": _row(_AURORA, "8.2 1.5 0.9 1.6 1.1 0.7 0.4  5.8 0.8 0.5 1.5 0.6 0.5 0.3"),
    },
}
# Their Table 4 stands apart, as they name neither the band nor the scale. 4.5 is the top of both narrow-band scales.
LMS_PESQ = {
    "Unprocessed": _row(_AURORA, "4.5 2.4 2.3 2.6 2.3 2.2 2.2  3.0 2.3 2.2 2.5 2.2 2.1 2.1"),
    "LMS": _row(_AURORA, "4.2 3.1 2.9 3.7 2.8 3.0 2.9  3.4 2.9 2.9 3.2 2.6 2.8 2.6"),
}
# Nakatani et al. (2012), Table 1, on CHiME-1's test set. Our copy lacks the multi-condition row of Prop-2ch.
DOLPHIN = {
    "keyword_accuracy": {
        "Observed": _row(_CHIME, "46.8 53.6 64.5 76.0 83.3 91.8 69.4"),
        "Conv-1ch": _row(_CHIME, "56.4 63.6 74.1 83.0 86.8 92.7 76.1"),
        "Prop-1ch": _row(_CHIME, "64.3 69.7 78.1 84.2 88.2 92.2 79.4"),
        "Conv-2ch": _row(_CHIME, "69.8 76.1 83.3 88.1 91.2 93.6 83.7"),
        "Prop-2ch": _row(_CHIME, "77.1 81.5 87.4 89.9 92.0 95.1 87.2"),
    },
    "keyword_accuracy_multi": {
        "Observed": _row(_CHIME, "69.9 76.3 83.6 89.2 90.7 93.3 83.8"),
        "Conv-1ch": _row(_CHIME, "70.4 77.1 83.8 88.6 90.8 93.7 84.1"),
        "Prop-1ch": _row(_CHIME, "74.6 79.6 84.6 89.4 90.1 92.6 85.1"),
        "Conv-2ch": _row(_CHIME, "81.7 84.0 89.1 91.3 92.5 93.2 88.6"),
    },
}
