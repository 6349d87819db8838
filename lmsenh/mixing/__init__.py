"""Noisy test and training conditions, made from clean speech."""
