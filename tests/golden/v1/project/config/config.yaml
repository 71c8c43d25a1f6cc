dataset: {name: golden, kind: folders, path: data, seconds: 0.2, synthetic: true}
features: {sample_rate: 8000, fmax: 2000, mels: 16, n_fft: 256}
attack: {victim: low, target: high}
model: {channels: [8, 8]}
train: {epochs: 60, learning_rate: 0.02}
