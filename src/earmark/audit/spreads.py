"""What a change of seed is assumed to do to a share near one half, as a standard deviation."""

CLASS_SPREAD = 0.10  # a share of one class's clips
ACCURACY_SPREAD = 0.03  # a share of all clips
