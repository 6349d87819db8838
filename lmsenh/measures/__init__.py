"""Signal measures of enhanced speech against its clean reference."""
