"""The settings of training, and the paper's values."""

from dataclasses import dataclass

from lmsenh.method.settings import Between, setting


@dataclass(frozen=True)
class TrainSettings:
    bands: int = setting(64, "mel bands", Between(24, 96), main=True)
    frame_ms: int = setting(32, "length of a frame; frames are 10 ms apart", Between(20, 32), main=True)
    gaussians: int = setting(1024, "size of the corpus GMM", Between(1, 4096), main=True)
    store_audio: bool = setting(False, "keep the corpus's audio in the model, for outputs that copy it", main=True)
    noise_shapes: int = setting(64, "spectral shapes that are learnt from --noise", Between(1, 256), main=True)
    kept_minutes: float = setting(
        0.0, "keep only so much of the corpus, in its most varied excerpts; 0 keeps all", Between(0, 60000), main=True
    )
    excerpt_frames: int = setting(150, "the shortest excerpt under kept_minutes, in frames", Between(32, 3000))
    feature_step: float = setting(
        0.0, "the step to which stored log powers are rounded, for compression", Between(0, 1)
    )
    coarse_gaussians: int = setting(128, "size of the GMM that first fits the noise and the channel", Between(1, 1024))
    frames_per_gaussian: int = setting(
        32, "frames per Gaussian in the GMM's initial sample and the smallest corpus", Between(2, 256)
    )
    split_passes: int = setting(2, "EM passes on the initial sample after each doubling of the GMM", Between(1, 20))
    coarse_split_passes: int = setting(3, "EM passes after each doubling of the coarse GMM", Between(1, 20))
    corpus_passes: int = setting(3, "EM passes over the whole corpus", Between(0, 20))
    variance_floor: float = setting(0.05, "least variance of a Gaussian's log power in a band", Between(0.01, 1))


TRAIN_PRESETS = {"paper": {"bands": 50, "frame_ms": 20, "gaussians": 4096, "store_audio": True}}
