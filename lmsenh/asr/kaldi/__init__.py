"""The Kaldi GMM-HMM: its training in rounds of jobs, and decoding with it."""
