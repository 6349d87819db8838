"""LMS for several microphones: the corpus says which bins hold speech, and those say where the talker is."""
