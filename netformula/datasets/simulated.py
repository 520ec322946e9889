"""Data that the package itself simulated, so that the true model is known."""

from importlib.resources import files

import pandas as pd

from netformula.data.events import Events


def office_messages() -> Events:
    """2,000 simulated messages among the 30 people of an office. No one in it is real.

    The actors have a ``team`` and say whether they are a ``manager``. Times are counted in hours.
    The messages were drawn with ``timing="exact"`` and ``half_life="7d"`` from these coefficients:

    ===================  ====
    baseline             -8.0
    log1p(inertia)        0.7
    log1p(reciprocity)    0.4
    log1p(otp)            0.1
    psABBA                3.0
    same("team")          1.0
    send("manager")       0.5
    ===================  ====

    Each message's ``channel``, which is its type, was drawn at random and has no effect.
    """
    folder = files("netformula.datasets") / "files"
    with (
        (folder / "office_messages.csv").open() as log,
        (folder / "office_people.csv").open() as people,
    ):
        table, actors = pd.read_csv(log), pd.read_csv(people)
    return Events(table, type="channel", actors=actors, start="2024-01-01", time_unit="h")
