"""The four conventional enhancers that the LMS paper compares itself with, as Loizou's reference programs run them."""
