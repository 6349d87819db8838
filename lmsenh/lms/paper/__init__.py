"""The paper's system: the longest matching segment at every frame, and outputs copied from the corpus."""
