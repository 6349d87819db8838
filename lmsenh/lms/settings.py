"""The settings of enhancement that both systems read, and the paper's values."""

from dataclasses import dataclass

from lmsenh.method.settings import Between, setting


@dataclass(frozen=True)
class SharedSettings:
    search: str = setting(
        "windows", "average many short matches, or take the paper's longest", ("windows", "longest"), main=True
    )
    output: str = setting(
        "posterior",
        "the audio: posterior estimate, Wiener filter, or corpus magnitudes with the input's or the corpus's phase",
        ("posterior", "wiener", "corpus", "corpus-phase"),
        main=True,
    )
    features: str = setting(
        "posterior", "feats.scp: estimated, or copied from the corpus", ("posterior", "corpus"), main=True
    )
    feature_options: str = setting(
        "mfcc,dither=0.0,use-energy=false",
        "mfcc or fbank, and Kaldi's options for feats.scp; --mfcc-config and --fbank-config set this from a file",
        main=True,
    )
    iterations: int = setting(
        1, "the most iterations of matching and refitting the noise and the channel", Between(1, 20), main=True
    )
    candidates: int = setting(
        31, "corpus segments in the shortlist of each window of the input", Between(1, 256), main=True
    )
    channel: bool = setting(True, "estimate the channel; false assumes that there is none", main=True)


ENHANCE_PRESETS: dict[str, dict[str, object]] = {
    "paper": {
        "location": False,
        "search": "longest",
        "output": "corpus",
        "features": "corpus",
        "iterations": 6,
        "candidates": 4,
    },
    # For recognisers that were trained on noisy speech, which tolerate noise better than speech distortion.
    "neural": {"strength": 0.4, "post_filter": False},
}
