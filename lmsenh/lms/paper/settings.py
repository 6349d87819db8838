"""The settings of the paper's search, `search=longest`."""

from dataclasses import dataclass

from lmsenh.lms.settings import SharedSettings
from lmsenh.method.settings import Between, setting


@dataclass(frozen=True)
class PaperSettings(SharedSettings):
    paper_longest_frames: int = setting(40, "length of the longest segment tried", Between(1, 100))
    paper_shortlist_steps: int = setting(3, "start frames that share a shortlist, in steps of 4", Between(1, 8))
    paper_scan_steps: int = setting(
        6, "frames that rank a shortlist, in steps of 4; no fewer than share it", Between(1, 8)
    )
    paper_noise_frames: int = setting(20, "frames at each end that are taken to hold no speech", Between(1, 200))
    paper_level_step_db: float = setting(2.0, "spacing of section 5.1's levels", Between(0.5, 3))
    paper_gain_levels: int = setting(11, "levels of the gain g in the first iteration", Between(1, 16))
    paper_channel_levels: int = setting(15, "levels of the channel h in the first iteration", Between(1, 20))
    paper_later_gain_levels: int = setting(4, "levels of g in later iterations", Between(1, 16))
    paper_later_channel_levels: int = setting(3, "levels of h in later iterations", Between(1, 20))
    paper_balance: bool = setting(True, "in later iterations, count the mean of h as gain")
    paper_mixture_size: int = setting(6, "Gaussians into which eq. 5 merges those of each band", Between(1, 64))
    paper_stop_change: float = setting(0.05, "stop at a smaller relative change of the mean length", Between(0, 1))
    paper_variance_floor: float = setting(0.05, "least variance of the noise's log power", Between(0.01, 1))
    paper_start_floor: float = setting(
        0.1, "least share of a band that the first scan takes for speech", Between(0.001, 1)
    )
    paper_start_bands: int = setting(5, "bands over which the first scan's channel is averaged", Between(1, 24))
