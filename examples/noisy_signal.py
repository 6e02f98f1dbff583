"""EM parts a signal from the background noise that it was recorded with."""

from pathlib import Path

import numpy as np

from oddrows import NoisyNormalDetector, plots

rng = np.random.default_rng(0)
values = np.append(rng.normal(3, 0.5, 600), rng.normal(0, 3, 400))[:, None]

detector = NoisyNormalDetector(weights_init=[0.5, 0.5], means_init=[5, -5], sds_init=[1, 5])
detector.fit(values)

(history,) = detector.history_
for step in (0, 1, 2, 5, 10, detector.n_iter_[0]):
    weights, means, sds = (part[step].round(2) for part in history)
    print(f"Iteration {step:2}: shares {weights}, means {means}, sds {sds}")
print("The signal is component", detector.signal_[0])
print(f"{detector.is_outlier_.sum()} of {len(values):,} values are too far from it")

Path("output").mkdir(exist_ok=True)
plots.em_iterations(detector, values).figure.savefig("output/noisy_signal.png", dpi=150)
plots.save_plot(detector, "output/noisy_signal.gif", values)
