"""Support for running lmsenh: the main function, child processes, optional packages, and code fingerprints."""
