"""The terms of the model in model.py, one module each."""
