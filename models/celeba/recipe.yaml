# The paper's appendix A.2.2. No weights ship: CelebA cannot be redistributed.
network: ddim
widths: [32, 64, 96, 128]
optimizer: adamw
learning_rate: 1.0e-4
weight_decay: 1.0e-4
anneal: false
ema: 0.999
epochs: 200
credit: "CelebA: Z. Liu, P. Luo, X. Wang and X. Tang. Non-commercial research only"
