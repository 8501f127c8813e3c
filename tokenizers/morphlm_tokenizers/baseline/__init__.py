"""Morfessor Baseline (Creutz and Lagus, 2002; Virpioja et al., 2013): its search, its size control and its files."""
