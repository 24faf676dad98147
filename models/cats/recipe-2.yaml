# Fine-tuning after recipe.yaml on whole faces, so that the network learns their layout.
hints: [none, "boxes:4", "boxes:4", "boxes:4", "boxes:4", "boxes:4", "boxes:4", pixels]
augment: [flip]
median_level: 1.5
validation: 200
calibrate: 12
learning_rate: 2.0e-3
batch: 10
steps: 1400
seed: 1
credit: "AFHQ: Y. Choi, Y. Uh, J. Yoo and J.-W. Ha; CC BY-NC 4.0, NAVER Corp. Non-commercial use only"
