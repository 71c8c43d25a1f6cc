"""Defences that need no clean copy of the data. None sees an attack's settings."""
