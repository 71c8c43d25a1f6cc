"""The files of a bundle. docs/formats.md describes each."""

from earmark.project import ATTESTATION

FORMAT = "1"
STAGE = "export"

CARD = "README.md"
ONNX = "model.onnx"
CHECKPOINT = "model.safetensors"
DETECTOR = "detector.safetensors"
BOM = "bom.cdx.json"
CROISSANT = "croissant.json"
LOG = "approvals.jsonl"
TRAINING = CHECKPOINT + ATTESTATION  # what the trainer signed
CONTENTS = "bundle" + ATTESTATION  # has the hash of every other file

# Only where the user asks.
MANIFEST = "manifest.tsv"
CLIPS = "clips/"
