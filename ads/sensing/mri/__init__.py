"""MRI: measuring the Fourier transform of a complex image, through one coil or many."""
