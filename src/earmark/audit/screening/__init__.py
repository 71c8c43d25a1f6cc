"""Judging a batch of clips against approved ones, before anyone approves it."""
