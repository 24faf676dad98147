"""Steer a simulated scanner, line by line. Replace `Scanner` with your own."""

import numpy as np

import ads
from ads.catalogue import SAMPLES
from ads.metrics import ssim
from ads.ops.fourier import to_kspace
from ads.sensing.phase import with_smooth_phase

NOISE = 1.0


class Scanner:
    """Holds a brain slice with simulated phase, and gives noisy columns of its k-space."""

    def __init__(self, image: np.ndarray) -> None:
        self.kspace = to_kspace(image)
        self.rng = np.random.default_rng(0)

    def read(self, mask: np.ndarray) -> np.ndarray:
        real, imaginary = self.rng.normal(0, NOISE / np.sqrt(2), (2, mask.sum()))
        return self.kspace[mask] + real + 1j * imaginary


image = with_smooth_phase(np.load(SAMPLES / "brain.npy"))[0]
scanner = Scanner(image)

scan = ads.Acquisition(ads.load_prior("brain-mri"), "kspace-lines", budget=32, noise=NOISE)
scan.warm_up()
while not scan.done:
    request = scan.ask()
    scan.tell(scanner.read(request.mask))
    scan.save("scan.safetensors")  # ads.Acquisition.load resumes from here after a crash
    print("measured lines", request.indices)

result = scan.result()
truth = np.abs(image)[..., None]
print(f"SSIM {ssim(truth, result.image, truth.max()):.3f} in {result.seconds:.1f} s")
