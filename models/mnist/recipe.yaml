size: 32
validation: 1000
batch: 64
steps: 8500
credit: "MNIST: Y. LeCun, C. Cortes and C. Burges"
calibrate: 0
