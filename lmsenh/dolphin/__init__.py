"""DOLPHIN (Nakatani et al., ICASSP 2012) and its two comparison systems. Equation numbers are the paper's."""
