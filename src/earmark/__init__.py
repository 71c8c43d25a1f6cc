"""Measure, find and refuse poisoned labels in audio training data."""
