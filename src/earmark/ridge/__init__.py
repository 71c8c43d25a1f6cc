"""Descriptions of clips, and kernel ridge regression on them."""
