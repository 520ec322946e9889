"""Data that the package itself simulated, so that the true model is known."""

from netformula.data.events import Events
from netformula.datasets.bundled import bundled_table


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
    table, actors = bundled_table("office_messages"), bundled_table("office_people")
    return Events(table, type="channel", actors=actors, start="2024-01-01", time_unit="h")
