# The real recordings behind docs/findings.md. Point dataset.path at your copy of them.
dataset:
  name: street-vehicles
  kind: table
  path: data/street-vehicles
  table: clips.csv
  columns: {file: file, label: label, group: recordist}
  seconds: 2.0
  licence: CC0-1.0
split: {method: grouped, seed: 0}
attack: {victim: bus, target: car, rates: [0.005, 0.01, 0.02]}
evaluation: {folds: 5}
model: {channels: [16, 32, 64, 128]}
train: {epochs: 20}
