network: ddim
size: 32
validation: 1000
batch: 16
steps: 2000
credit: "MNIST: Y. LeCun, C. Cortes and C. Burges"
calibrate: 4
