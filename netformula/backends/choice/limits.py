"""The sizes past which a choice model is refused."""

from ...errors import DataError

MAX_COEFFICIENTS = 2_000
# Rows times columns, and choices times coefficients: 2 GB each, of which there are some copies.
MAX_VALUES = 250_000_000

FEWER_LEVELS = "Look for a factor with very many levels."
FEWER_MEANS = "Name the few features whose means matter with context_features=."


def require_size(n_coefficients: int, count: int, unit: str, cure: str) -> None:
    """Refuse too many coefficients, or too many values for so many rows or choices."""
    if n_coefficients > MAX_COEFFICIENTS:
        raise DataError(
            f"The model would have {n_coefficients:,} coefficients, and the limit is "
            f"{MAX_COEFFICIENTS:,}. {cure}"
        )
    if n_coefficients * count > MAX_VALUES:
        raise DataError(
            f"{n_coefficients:,} coefficients for {count:,} {unit} are over the limit of "
            f"{MAX_VALUES:,} values. {cure} Or fit a sample of the choices."
        )
