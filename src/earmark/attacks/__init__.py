"""Experiments on the approved data, each a pure function of its declaration."""
