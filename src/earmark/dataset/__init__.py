"""The approved dataset: ingest, approval policy, verified access and verification."""
