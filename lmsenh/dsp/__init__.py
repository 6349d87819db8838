"""Signal processing that the methods share."""

RATE = 16000
"""The sample rate of all audio that a method sees."""
