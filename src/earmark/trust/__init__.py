"""What is approved and what is signed. Nothing here imports torch."""
