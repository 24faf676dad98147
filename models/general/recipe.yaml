network: picture
validation: 66
learning_rate: 2.0e-3
weight_decay: 0.05
batch: 60
steps: 11000
calibrate: 0
credit: "CC BY-SA 4.0; the card beside this file lists the pictures' sources"
