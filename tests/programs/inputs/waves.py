"""Nonlinear waves by the split-step Fourier method."""

import hashlib

import numpy as np

random = np.random.default_rng(1)
field = random.normal(size=(256, 256)).astype(complex)
k = np.fft.fftfreq(256)
dispersion = np.exp(-1j * np.add.outer(k**2, k**2))
for step in range(600):
    field = np.fft.ifft2(dispersion * np.fft.fft2(field * np.exp(0.1j * abs(field) ** 2)))
    if step % 40 == 0:
        print(step, np.linalg.norm(field @ field.T))
np.save("field.npy", field)
print(hashlib.sha256(np.load("field.npy", mmap_mode="r").tobytes()).hexdigest())
