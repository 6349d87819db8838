"""The four conventional enhancers that the LMS paper compares itself with. None needs a model."""
