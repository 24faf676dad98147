size: 32
validation: 1000
hints: [none, pixels, pixels, pixels, columns, columns, rows, "boxes:4"]
median_level: 0.7
learning_rate: 2.0e-3
batch: 256
steps: 24000
credit: "MNIST: Y. LeCun, C. Cortes and C. Burges"
calibrate: 128
fast_steps: 24
fast_particles: 2
