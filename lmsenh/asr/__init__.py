"""Recognisers (Kaldi and PocketSphinx) and the scoring of their output."""
