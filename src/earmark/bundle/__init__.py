"""A model as a folder that verifies anywhere: writing one, and opening one."""
