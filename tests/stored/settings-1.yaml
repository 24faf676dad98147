# Tuned for prior-1, 16 pixels.
# MAE on 2 held-out signals: 16.52, and 16.69 untuned.
version: 1
smoothing: 1.0
steps: 3
particles: 4
levels: [0.94816, 0.30525, 0.02055]
weights: [1.5, 1.59275, 1.5]
