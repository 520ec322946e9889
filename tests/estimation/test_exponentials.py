import numba
import numpy as np

from netformula.estimation.conditional_logit.vectorised import exponentiate


def test_exponentials_are_numpys_to_within_rounding():
    exponents = np.concatenate([-np.geomspace(1e-20, 707, 10_001), [0, -800, -1e300, -np.inf]])
    values = exponents.copy()
    numba.njit(lambda values: exponentiate(values, 0.0))(values)
    np.testing.assert_allclose(values, np.exp(exponents), rtol=5e-16, atol=0)
