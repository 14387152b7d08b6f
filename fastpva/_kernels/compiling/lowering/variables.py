"""A variable that is set once is kept as a value, and has no place on the stack."""

import collections
from typing import Any

from numba.core import cgutils, ir, ir_utils, lowering


class Variables(lowering.Lower):
    def __init__(self, context: Any, library: Any, fndesc: Any, func_ir: Any, **named: Any) -> None:
        # Blocks are lowered in the order of their labels, and a value must come before its uses.
        func_ir.blocks = ir_utils.rename_labels(func_ir.blocks)
        super().__init__(context, library, fndesc, func_ir, **named)

    def _is_counted(self, name: str) -> bool:
        if not self.context.enable_nrt or name in self._borrowed:
            return False
        return bool(self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo())

    def _is_argument(self, name: str, source: Any) -> bool:
        return isinstance(source, ir.Arg) and self.typeof(name) == self.typeof(f"arg.{source.name}")

    def _find_singly_assigned_variable(self) -> None:
        """Numba finds those that stay in one block. Any other will do, if it holds no reference."""
        sources = collections.defaultdict(list)
        for block in self.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                sources[assignment.target.name].append(assignment.value)
        once = {name for name, values in sources.items() if len(values) == 1}
        # The caller holds an argument until the function returns.
        self._borrowed = {name for name in once if self._is_argument(name, *sources[name])}
        self._singly_assigned_vars: set[str] = set()
        self._blk_local_varmap: dict[str, Any] = {}
        if self.context.enable_nrt:
            super()._find_singly_assigned_variable()
        self._singly_assigned_vars |= {name for name in once if not self._is_counted(name)}

    @property
    def _disable_sroa_like_opt(self) -> bool:
        """For a debugger, Numba would look for every variable on the stack."""
        return False

    def alloca(self, name: str, type: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(type), name=name)

    def _assign(self, assignment: Any) -> None:
        name = assignment.target.name
        if name in self._borrowed:
            value = self.fnargs[assignment.value.index]
        else:
            value = self.lower_assign(self.typeof(name), assignment)
        if name in self._singly_assigned_vars or self._is_counted(name):
            self.storevar(value, name)
        else:
            self.builder.store(value, self.getvar(name))

    def lower_block(self, block: Any) -> None:
        self.pre_block(block)
        for statement in block.body:
            self.loc = statement.loc
            if isinstance(statement, ir.Assign):
                self.debuginfo.mark_location(self.builder, self.loc.line)
                self._assign(statement)
            elif not isinstance(statement, ir.Del) or self._is_counted(statement.value):
                self.lower_inst(statement)
        self.post_block(block)
