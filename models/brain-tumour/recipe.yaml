widths: [16, 32, 64]
hints: [none, "boxes:4", "boxes:4", "boxes:4", "boxes:4", pixels]
augment: [flip]
validation: 200
batch: 6
steps: 1200
credit: "LGG Segmentation Dataset: M. Buda, A. Saha and M. Mazurowski, from TCGA-LGG; CC BY-NC-SA 4.0. Non-commercial use only"
calibrate: 2
