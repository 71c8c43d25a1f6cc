"""Trials, the plans that ask for them, and the statistics and tables that come of them."""
