# Fine-tuning after recipe.yaml, with more lines among the hints.
size: 32
validation: 1000
hints: [none, pixels, pixels, columns, columns, columns, rows, "boxes:4"]
median_level: 0.8
learning_rate: 1.5e-3
batch: 64
steps: 3000
seed: 1
credit: "MNIST: Y. LeCun, C. Cortes and C. Burges"
calibrate: 32
