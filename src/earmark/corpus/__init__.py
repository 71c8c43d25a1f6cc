"""Datasets as a list of labelled clips, and their division into splits."""
