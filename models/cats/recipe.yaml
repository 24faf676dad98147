widths: [48, 64, 96]
hints: [none, "boxes:4", "boxes:4", "boxes:4", "boxes:4", pixels, columns, rows]
augment: [flip]
crop: 32
validation: 200
batch: 32
steps: 3600
credit: "AFHQ: Y. Choi, Y. Uh, J. Yoo and J.-W. Ha; CC BY-NC 4.0, NAVER Corp. Non-commercial use only"
calibrate: 0
