import io

import numpy as np
import pytest

from netformula import NetformulaError
from netformula.estimation import progress
from netformula.estimation.seeds import generator, resolve_seed


@pytest.mark.parametrize("seed", [None, 0, np.int32(7), np.random.default_rng(1)])
def test_the_recorded_seed_repeats_the_run(seed):
    recorded = resolve_seed(seed)
    assert type(recorded) is int
    assert generator(recorded).random() == np.random.default_rng(recorded).random()


@pytest.mark.parametrize("seed", [-1, 1.5, "1", True])
def test_other_seeds_are_refused(seed):
    with pytest.raises(NetformulaError, match="seed must be"):
        resolve_seed(seed)


@pytest.mark.parametrize(
    ("terminal", "delay", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_the_bar_needs_a_terminal_and_a_wait(monkeypatch, terminal, delay, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    assert list(progress.progress(range(3), "Fitting")) == [0, 1, 2]
    assert bool(stream.getvalue()) == shown
