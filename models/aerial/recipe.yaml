widths: [32, 48, 64]
hints: [none, "boxes:4", "boxes:4", "boxes:4", "boxes:4", "boxes:2", pixels]
augment: [turn]
crop: 32
validation: 400
batch: 32
steps: 1500
credit: "Semantic Segmentation of Aerial Imagery: Humans in the Loop and the Mohammed Bin Rashid Space Centre; CC0 1.0"
calibrate: 8
