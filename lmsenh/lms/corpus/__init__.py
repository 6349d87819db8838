"""The corpus model that both systems search, and its training.

Nothing here imports the rest of `lms`, so that an edit of the enhancement leaves trained models current.
"""
