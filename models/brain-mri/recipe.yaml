widths: [32, 64, 96]
hints: []
augment: [mri]
crop: 48
median_level: 0.08
validation: 154
batch: 24
steps: 9000
credit: "IXI project, Imperial College London; CC BY-SA 3.0. The phase is simulated"
calibrate: 8
