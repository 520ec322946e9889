"""Continue a series of waves beyond the last one observed."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netformula.backends.ergm.evaluation import Evaluator
from netformula.backends.ergm.model import ERGM
from netformula.backends.ergm.multiple.builder import require_same_coefficients
from netformula.backends.ergm.multiple.predictors import Predictors
from netformula.backends.ergm.part import Part
from netformula.backends.ergm.postfit import simulation
from netformula.backends.ergm.postfit.draws import Draws
from netformula.backends.ergm.terms.membership import Member
from netformula.data.network import Network
from netformula.errors import FormulaError, NetformulaError, require_choice
from netformula.estimation.arguments import require_count
from netformula.estimation.seeds import Seed, resolve_seed
from netformula.formula import Scope

if TYPE_CHECKING:
    from netformula.backends.ergm.multiple.temporal import TemporalERGM

# Of the steps that part two nearly independent draws, how many a chain takes to forget its start.
_BURN_IN_INTERVALS = 4
_LEAST_BURN_IN_SWEEPS = 30  # ties that are all but certain show no correlation, yet must be found


class Future:
    """Builds the model on waves yet to come, with the nodes and attributes of ``like``."""

    def __init__(self, model: TemporalERGM, steps: int, like: Any = None) -> None:
        self._model, self.first = model, model.group.upcoming(like)
        members = [replace(self.first, place=self.first.place + step) for step in range(steps)]
        self._predictors = model.builder.predictors_of([*model.group.members, *members])

    def part(self, member: Member) -> Part:
        model = self._model
        try:
            part = model.build_part(model.builder.context(member, self._predictors))
        except NetformulaError as error:
            raise type(error)(f"{member.label}, which is to be simulated: {error}") from None
        _require_same_past(model.builder.predictors, self._predictors)
        require_same_coefficients(model.parts[0], part, "The observed waves", member.label)
        return part

    def after(self, member: Member, wave: Network) -> Member:
        place = member.place + 1
        return Member(wave, f"Wave {place + 1}", place, (wave.ties, *member.earlier[:-1]))


def _require_same_past(past: Predictors, extended: Predictors) -> None:
    """Coefficients keep their meaning only if more waves leave the earlier rows as they were."""
    for key, old in past.models.items():
        new, count = extended.models[key], len(old.matrix)
        shifts = [np.zeros(count) if m.offset is None else m.offset[:count] for m in (old, new)]
        if old.names != new.names or not (
            np.allclose(old.matrix, new.matrix[:count]) and np.allclose(shifts[0], shifts[1])
        ):
            raise FormulaError(
                "The linear model over time does not extend to a new wave: it has a level for each "
                "wave, or is scaled by all of them. Use a trend, such as lm=~.Time."
            )


def forecast(
    model: TemporalERGM,
    theta: np.ndarray,
    steps: int,
    nsim: int,
    seed: Seed,
    output: str,
    like: Any,
) -> Any:
    """``nsim`` continuations of ``steps`` waves each, or a table with a row for each wave."""
    require_choice("output", output, ["networks", "statistics"])
    require_count("steps", steps)
    require_count("nsim", nsim)
    simulation.require_room(nsim * steps, 2 * model.group.given[-1].n_edges + 100)
    future, seed = Future(model, steps, like), resolve_seed(seed)
    first = future.part(future.first)
    streams = np.random.SeedSequence(seed, spawn_key=[2**29]).spawn(nsim)
    paths, rows = [], []
    with simulation.simulating(model, None, nsim * steps) as bar:
        (draws,) = simulation.draws_by_part([first], theta, seed, nsim, bar=bar)
        intervals = max(_BURN_IN_INTERVALS, _LEAST_BURN_IN_SWEEPS // draws.spacing)
        settled = partial(
            Draws, n_chains=1, burn_in=intervals * draws.interval, interval=1, bar=bar
        )
        waves = draws.measured(nsim, partial(_as_wave, first))
        for wave, stream in zip(waves, streams, strict=True):
            member, path = future.first, [wave]
            rows.append(_statistics(first, wave, theta))
            for seeds in stream.spawn(steps - 1):
                member = future.after(member, path[-1])
                part = future.part(member)
                path += settled(part, theta, seeds).measured(1, partial(_as_wave, part))
                rows.append(_statistics(part, path[-1], theta))
            paths.append(path)
    if output == "networks":
        return paths
    index = pd.MultiIndex.from_product([range(nsim), range(1, steps + 1)], names=["draw", "step"])
    return pd.DataFrame(rows, index, model.exog_names)


class NextWave(ERGM):
    """The model of the wave after the last, as one of a single network."""

    @classmethod
    def of(cls, model: TemporalERGM, like: Any) -> NextWave:
        future = Future(model, 1, like)
        return cls(
            model.formula, future.part(future.first), Scope(), model.constraints, [*model.offset]
        )

    def _build_parts(self, data: Part, scope: Scope) -> list[Part]:
        self.network = data.network
        return [data]


def _as_wave(part: Part, ties: np.ndarray, statistics: np.ndarray) -> Network:
    return part.network.with_ties(ties)


def _statistics(part: Part, wave: Network, theta: np.ndarray) -> np.ndarray:
    return Evaluator(part.statistics, wave, theta).values @ part.jacobian(theta)
