"""Longest matching segments: Ming and Crookes, Computer Speech & Language 28(6), 2014.

`corpus` is the model and its training, `paper` the paper's system, and `default` this project's. The two systems share
the corpus, the `scan` of it, and the `explanation` that a search returns.
"""
