"""Classifying new clips, and finding events in long recordings, with a verified model."""
