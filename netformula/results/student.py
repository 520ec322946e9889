"""Results that combine several fits, and so are tested by t distributions."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from netformula.results.hypotheses import contrasts
from netformula.results.results import Results


class StudentResults(Results, ABC):
    """A subclass also gives a ``wald_test`` of its own."""

    @property
    @abstractmethod
    def df(self) -> pd.Series:
        """Each coefficient's degrees of freedom."""

    @abstractmethod
    def _degrees_of(self, r_matrix: Any) -> np.ndarray:
        """Each hypothesis' degrees of freedom."""

    @property
    def pvalues(self) -> pd.Series:
        from scipy.special import stdtr

        return 2 * stdtr(self.df, -self.tvalues.abs())

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        return super().summary_frame(alpha).rename(columns={"z": "t", "P>|z|": "P>|t|"})

    def t_test(self, r_matrix: Any) -> Any:
        from statsmodels.stats.contrast import ContrastResults

        (effect, cov, null), df = contrasts(self, r_matrix), self._degrees_of(r_matrix)
        sd = np.sqrt(np.diag(cov))
        return ContrastResults(effect=effect, t=(effect - null) / sd, sd=sd, df_denom=df)

    def _critical_value(self, alpha: float) -> Any:
        from scipy.special import stdtrit

        return -stdtrit(self.df, alpha / 2)
