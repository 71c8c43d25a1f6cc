"""The network and its training. Imports only torch, numpy, safetensors and Numba."""
