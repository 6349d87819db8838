"""Kaldi's formats: tables, data directories, archives and feature configs."""
