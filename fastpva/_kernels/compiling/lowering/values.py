"""What the other parts share: Numba's variables and structures as LLVM's values."""

from typing import Any

from numba.core import lowering

from ..building import FoldingBuilder, field, structure


class Values(lowering.Lower):
    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        self.builder.__class__ = FoldingBuilder

    def _field(self, kind: Any, value: Any, name: str, *places: int) -> Any:
        return field(self.context, self.builder, kind, value, name, *places)

    def _field_of(self, variable: Any, name: str) -> Any:
        return self._field(self.typeof(variable.name), self.loadvar(variable.name), name)

    def _struct(self, kind: Any, **fields: Any) -> Any:
        return structure(self.context, self.builder, kind, **fields)

    def _as(self, variable: Any, kind: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)
