# The study's apparent protocol: MELAUDIS split clip by clip, so test clips overlap training clips.
# Without dataset.path, the archive is downloaded into data/melaudis.
dataset: {name: melaudis-by-clip, kind: melaudis, seconds: 2.0}
split: {method: clips, seed: 0}
attack: {victim: Truck, target: Car, rates: [0.005, 0.01, 0.02]}
seeds: [0, 1, 2]
model: {channels: [16, 32, 64, 128]}
train: {epochs: 20}
