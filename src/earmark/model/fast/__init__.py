"""The built-in network on a CPU: the same function as `network.Network`, in compiled kernels."""
