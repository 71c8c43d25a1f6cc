"""Attacks on a scratch project's files, to see which check stops each."""
