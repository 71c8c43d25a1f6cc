"""Each attack's choice of clips, and its change to them."""
