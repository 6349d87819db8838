"""The settings of the paper's search, `search=longest`."""

from dataclasses import dataclass

from lmsenh.lms.settings import SharedSettings
from lmsenh.method.settings import Between, setting


@dataclass(frozen=True)
class PaperSettings(SharedSettings):
    paper_longest_frames: int = setting(32, "frames in the longest segment tried", Between(1, 100))
    paper_level_step_db: float = setting(2.0, "spacing of section 5.1's levels", Between(0.5, 3))
    paper_gain_levels: int = setting(11, "levels of the gain g in the first iteration", Between(1, 16))
    paper_channel_levels: int = setting(15, "levels of the channel h in the first iteration", Between(1, 20))
    paper_later_gain_levels: int = setting(4, "levels of g in later iterations", Between(1, 16))
    paper_later_channel_levels: int = setting(3, "levels of h in later iterations", Between(1, 20))
    paper_mismatch: str = setting(
        "frames", "eq. 4's likelihood of no match: from whole frames, or band by band as in eq. 5", ("frames", "bands")
    )
    paper_mismatch_penalty: float = setting(
        30.0, "nats a frame by which that of whole frames lies below the likeliest Gaussian's", Between(0, 100)
    )
    paper_mixture_size: int = setting(6, "Gaussians into which eq. 5 merges those of each band", Between(1, 64))

    paper_noise_frames: int = setting(20, "frames at each end that give the measured noise", Between(1, 200))
    paper_noise_scale: float = setting(
        2.0, "factor on the measured noise's power, before its level q", Between(0.1, 100)
    )
    paper_least_noise: float = setting(
        0.04, "the share of that noise's power that eq. 10 uses for the level 'no noise'", Between(1e-4, 1)
    )
    paper_variance_floor: float = setting(0.05, "least variance of the noise's log power", Between(0.01, 1))
    paper_weight_by_snr: bool = setting(True, "in eq. 9, also weight each band of a segment by SNR / (1 + SNR)")
    paper_balance: bool = setting(True, "in later iterations, count the mean of h as gain")
    paper_renormalise: bool = setting(True, "after eq. 18 and 19, bring the model's frames back to one gain")
    paper_stop_change: float = setting(0.0, "stop at a smaller relative change of the mean length", Between(0, 1))
    paper_lost_band_db: float = setting(
        25.0, "channel loss in dB from which a band takes the corpus's phase", Between(0, 200)
    )

    paper_start_floor: float = setting(0.1, "least share of a band that counts as speech", Between(0.001, 1))
    paper_start_bands: int = setting(5, "bands over which the first scan's channel is averaged", Between(1, 24))
    paper_shortlist_noise: float = setting(0.7, "factor on the noise's power in finding a shortlist", Between(0, 4))
    paper_corpus_floor: float = setting(0.25, "quantile of the corpus's power taken as its noise floor", Between(0, 1))
    paper_scans: int = setting(3, "iterations that scan the corpus; later ones rank the last pool", Between(1, 20))
    paper_scan_steps: int = setting(3, "length of the window that ranks a shortlist, in steps of 4", Between(1, 8))
    paper_scan_noise_frames: int = setting(32, "frames over which the scan takes the noise's mean", Between(1, 3000))
    paper_pool: int = setting(128, "segments in the pool that the scan gives each window", Between(1, 1024))
    paper_pool_spacing: int = setting(
        4, "neighbouring corpus positions of which only the best enters the pool", Between(1, 256)
    )
    paper_continuation_steps: int = setting(
        8, "windows on each side whose best segment continues into the pool", Between(0, 50)
    )
    paper_cepstra: int = setting(13, "cepstra by which the pool is ranked", Between(1, 16))
    paper_lifter: int = setting(8, "the ceiling on the weight n + 1 of cepstrum n in the ranking", Between(1, 16))
    paper_slope_weight: float = setting(0.5, "weight of the cepstra's slopes", Between(0, 10))
    paper_gain_tolerance: float = setting(0.7, "share of a difference in level that does not count", Between(0, 1))
    paper_voters: int = setting(24, "the nearest segments, from which the masked bands are estimated", Between(0, 1024))
    paper_vote_sharpness: float = setting(
        8.0, "nats by which a segment's weight falls at twice the least distance", Between(0.1, 100)
    )
    paper_beam: float = setting(
        1.3, "a segment leaves the shortlist where its distance exceeds the least by this factor", Between(1, 1e6)
    )
