"""Reading and writing: audio, Kaldi tables, data directories and models."""
