"""Longest matching segments: Ming and Crookes, Computer Speech & Language 28(6), 2014."""
