"""Parallel jobs that resume after a crash, and the records that tell whether a result is up to date."""
