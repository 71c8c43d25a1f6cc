"""What the workflow's rules call, in the order that data flows through them."""
