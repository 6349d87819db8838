"""DOLPHIN-MC1 and, with location, DOLPHIN-MC2."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from lmsenh.dolphin.conventional import separate
from lmsenh.dolphin.estimation import Estimate, map_step
from lmsenh.dolphin.features import BANK, DCT, SPREAD, cepstra, level
from lmsenh.dolphin.logmax import Source, speech_dominance
from lmsenh.dolphin.priors import MfccGm, MfccGmm, Regression
from lmsenh.dolphin.scene import GainMethod, Scene, observe
from lmsenh.dolphin.settings import PAPER, DolphinSettings
from lmsenh.dolphin.start import find_start
from lmsenh.dolphin.training import DolphinTrainer
from lmsenh.dolphin.tune import P
from lmsenh.errors import InputError


class Dolphin(GainMethod):
    trainer = DolphinTrainer
    enhance_settings = DolphinSettings
    train_presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {}}
    enhance_presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": PAPER}

    def gain(self, spectra: np.ndarray, speaker: str | None) -> tuple[Scene, np.ndarray]:
        scene = observe(spectra, self.model, self.settings.location, self.settings.adapt)
        gain = self._gain(scene, speaker)
        for _ in range(P.get("outer", 0) if scene.located else 0):
            scene = observe(spectra, self.model, self.settings.location, self.settings.adapt, np.minimum(gain, 1))
            gain = self._gain(scene, speaker)
        return scene, gain

    def _gain(self, scene, speaker):
        model, x = self.model, scene.observed.bands
        gmm = model.speech(speaker)
        marginal = model.to_bands.marginal(gmm.means, gmm.variances)
        tr = model.transitions(speaker)
        if P.get("nohmm"):
            tr = np.tile(gmm.weights, (len(tr), 1))
        start = find_start(x, scene.band_odds, *marginal, gmm.weights, tr)
        s, n, channel, weights = start.speech, start.noise, start.channel, start.context
        if self.settings.start == "paper":
            s, n, weights = x, x, gmm.weights
            if scene.located:
                s, n = (np.log(np.exp(each) @ BANK.T) for each in separate(scene, model, speaker)[:2])
        to_bands = model.to_bands
        to_bands = Regression(to_bands.matrix, to_bands.offset, to_bands.variance * P.get("xi", 1))
        noise_prior = MfccGm(P.get("floor", 0.3))
        noff = np.zeros(40)
        if self.settings.start != "paper":
            noff = (n - to_bands(cepstra(n))).mean(0)
        if self.settings.noise == "gmm":
            if model.noise is None:
                raise InputError("noise=gmm needs a model that was trained with noise recordings")
            noise_prior = MfccGmm(np.log(model.noise.weights), model.noise.means, model.noise.variances)
        speech = Estimate(
            MfccGmm(np.log(weights), gmm.means, gmm.variances), to_bands.shifted(channel), cepstra(s - channel)
        )
        noise = Estimate(noise_prior, to_bands.shifted(noff), cepstra(n - noff))
        for _ in range(self.settings.steps):
            speech, noise = map_step(x, speech, noise, scene.band_odds)
        X = scene.observed.bins
        if self.settings.output == "mmse":
            one = Source(X, model.to_bins(speech.cepstra) + channel @ SPREAD, model.to_bins.variance)
            two = Source(X, model.to_bins(noise.cepstra) + noff @ SPREAD, model.to_bins.variance)
            return np.exp((one.expected(speech_dominance(one, two, scene.bin_odds)) - X) / 2)
        if self.settings.steps:
            one, two = speech.seen_from(x), noise.seen_from(x)
            d = speech_dominance(one, two, scene.band_odds)
            m = P.get("mix", 0)
            s, n = m * s + (1 - m) * one.expected(d), m * n + (1 - m) * two.expected(1 - d)
        s, n = s.astype("f4") @ SPREAD, n.astype("f4") @ SPREAD
        if "out" in P:
            return P["out"](scene, s, n, start, model, speaker)
        return np.maximum(expit(s - n + P.get("bw", 0.5) * scene.bin_odds), 0.03)
