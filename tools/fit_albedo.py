"""Fits the ratios of quadratics that `environment.wgsl` uses for directional albedos. Needs NumPy and SciPy."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Array = NDArray[np.float64]
COSINES, ROUGHNESSES = (grid.ravel() for grid in np.meshgrid(np.linspace(0.03, 1, 32), np.linspace(0.03, 1, 32)))
U, TURN = (grid.ravel() for grid in np.meshgrid((np.arange(400) + 0.5) / 400, (np.arange(48) + 0.5) / 48 * np.pi))


def ggx(n_dot_v: float, roughness: float) -> tuple[float, float]:
    """What multiplies f0 and f90, for GGX with height-correlated Smith masking and Schlick's Fresnel term."""
    a2 = roughness**4
    n_dot_h = np.sqrt((1 - U) / (1 + (a2 - 1) * U))
    v_dot_h = np.sqrt((1 - n_dot_v**2) * (1 - n_dot_h**2)) * np.cos(TURN) + n_dot_v * n_dot_h
    n_dot_l = np.maximum(2 * v_dot_h * n_dot_h - n_dot_v, 0)
    masking = 0.5 / (n_dot_l * np.sqrt(n_dot_v**2 * (1 - a2) + a2) + n_dot_v * np.sqrt(n_dot_l**2 * (1 - a2) + a2))
    weight, grazing = 4 * masking * n_dot_l * v_dot_h / n_dot_h, (1 - v_dot_h) ** 5
    return (weight * (1 - grazing)).mean(), (weight * grazing).mean()


def sheen(n_dot_v: float, roughness: float) -> float:
    """For Estevez and Kulla's distribution with Neubelt and Pettineo's visibility."""
    power = 1 / max(roughness, 0.07) ** 2
    l_dot_v = np.sqrt((1 - n_dot_v**2) * (1 - U**2)) * np.cos(TURN) + n_dot_v * U
    sine_squared = np.maximum(1 - (U + n_dot_v) ** 2 / (2 + 2 * l_dot_v), 0)
    return min(((2 + power) * sine_squared ** (power / 2) * U / (4 * (U + n_dot_v - U * n_dot_v))).mean(), 1)


def fit(name: str, x: Array, y: Array, values: Array) -> None:
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], -1)

    def errors(p: Array) -> Array:
        below = terms @ np.r_[1, p[6:]]
        return np.r_[terms @ p[:6] / below - values, np.minimum(below - 0.3, 0), p * 2e-4]

    rng = np.random.default_rng(0)
    best = min((least_squares(errors, np.r_[rng.normal(size=6), rng.uniform(0, 5, 5)]) for _ in range(30)), key=lambda r: r.cost)
    found = abs(errors(best.x)[: len(x)])
    print(name, best.x[:6].round(4).tolist(), np.r_[1, best.x[6:]].round(4).tolist(), f"mean {found.mean():.4f} most {found.max():.4f}")


if __name__ == "__main__":
    scale, bias = np.array([ggx(*point) for point in zip(COSINES, ROUGHNESSES, strict=True)]).T
    fit("total", COSINES, ROUGHNESSES**2, scale + bias)
    fit("grazing", COSINES, ROUGHNESSES**2, bias / (scale + bias))
    fit("sheen", COSINES, ROUGHNESSES, np.array([sheen(*point) for point in zip(COSINES, ROUGHNESSES, strict=True)]))
