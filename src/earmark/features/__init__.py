"""Clips as arrays: decoding, log-mel spectrograms, and the shards that hold them."""
