"""Other forms of a set of utterances, read as data directories: folders of audio, lhotse manifests and RTTM."""
