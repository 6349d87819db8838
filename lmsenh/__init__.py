"""Speech enhancement from a clean corpus: LMS and DOLPHIN."""
