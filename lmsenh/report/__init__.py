"""Stage 7: the tables, figures and listening page of a recipe's results."""
