"""The initial speech mask for the beamformer, from the corpus's coarse GMM and without a search."""

import numpy as np

from lmsenh.dsp.filters import filtered
from lmsenh.dsp.silence import nearest_rows
from lmsenh.dsp.stft import Stft
from lmsenh.lms.corpus.features import HOP, FrontEnd, band_to_bin
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default import windows
from lmsenh.lms.default.settings import DefaultSettings

_STRIDE = 4  # the coarse GMM is evaluated on every Nth frame of the search


def coarse_share(
    audio: np.ndarray, stft: Stft, corpus: Corpus, front: FrontEnd, settings: DefaultSettings
) -> np.ndarray:
    """(frames, bins) of `stft`: the speech's share of the channels' mean power, by the coarse GMM alone."""
    frames, hop = front.stft.frames(audio)[::_STRIDE], _STRIDE * HOP
    bands = np.mean([front.density(front.stft.transform(each)) @ front.bank.T for each in frames.swapaxes(0, 1)], 0)
    live = np.count_nonzero(frames[:, 0], axis=1) > 0
    if not live.any():
        return np.zeros((stft.count(len(audio)), stft.bins), np.float32)
    share = windows.coarse_share(np.log(bands[live]), _STRIDE, corpus, settings)[nearest_rows(live)]
    window = np.hanning(stft.length // hop // 2 * 2 + 3) ** 2
    share = filtered(share * bands, window, 0) / filtered(bands, window, 0)
    rows = np.rint((np.arange(stft.count(len(audio))) * stft.hop - front.stft.offset) / hop).astype(int)
    return (share[rows.clip(0, len(share) - 1)] @ band_to_bin(share.shape[1], stft.bins)).astype(np.float32)
