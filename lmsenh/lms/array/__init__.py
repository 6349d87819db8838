"""LMS for microphone arrays: masks from the corpus model steer an MVDR beamformer."""
