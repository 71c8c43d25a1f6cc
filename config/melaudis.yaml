# MELAUDIS, with clips that overlap in time kept in one split.
# Without dataset.path, the archive is downloaded into data/melaudis.
dataset: {name: melaudis, kind: melaudis, seconds: 2.0}
split: {method: grouped, seed: 0}
attack: {victim: Truck, target: Car, rates: [0.005, 0.01, 0.02]}
seeds: [0, 1, 2]
model: {channels: [16, 32, 64, 128]}
train: {epochs: 20}
