"""Save objects without pickle, in a file from which no code is run.

A class is stored if it has a line in `registry.CLASSES` and these two methods::

    def to_state(self) -> dict[str, Any]: ...

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self: ...

A state holds numbers, text, None, times, lists, tuples, dicts, arrays, sparse matrices, pandas
objects and other stored objects, and the three wrappers of `wrappers`. Its keys are the file
format, so they are never renamed. Store what the user gave, not what was derived from it, and let
``from_state`` call the ordinary constructor: the file may be damaged, and compiled code checks no
bounds. Whatever ``from_state`` raises reaches the user as a `DataError`. It must never look at the
caller's variables. For a model::

    def to_state(self):
        return {"formula": self.formula, "data": self.data, "variables": Variables(self.scope.used)}

    @classmethod
    def from_state(cls, state):
        return cls(state["formula"], state["data"], scope=Scope(state["variables"]))

A subclass of `Results` inherits both methods: it needs only its line in the registry, and the
names of its own attributes in ``stored``. A dataclass inherits them from `StoredFields`.
"""

from netformula.storage.archive import installed_version, load, save
from netformula.storage.wrappers import Code, Deferred, StoredFields, Variables

__all__ = ["Code", "Deferred", "StoredFields", "Variables", "installed_version", "load", "save"]
