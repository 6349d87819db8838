"""The default system: many short matches are a prior for the speech, and the input is the evidence."""
