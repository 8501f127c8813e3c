"""Segmentation scores, bits per character, bootstrap, tables and plots."""
