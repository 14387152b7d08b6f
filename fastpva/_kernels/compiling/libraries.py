"""What LLVM does with our code. Like `pipeline`, which imports it, this rests on private names.

Numba optimises each function that a kernel calls and turns it into machine code, and then does both
again within every caller. Here that is done once, for the kernel.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, config

from .building import drop_unused

# An override of a name that Numba has dropped would go unnoticed.
for _name in "_optimize_functions", "_optimize_final_module", "_finalize_final_module", "codegen":
    getattr(codegen.JITCodeLibrary, _name)
for _name in "_library_class", "create_library", "_module_pass_manager":
    getattr(codegen.JITCPUCodegen, _name)

# The third level makes kernels longer, and no quicker.
_MOST_OPTIMISED = 2


class Whole(codegen.JITCodeLibrary):
    """A kernel's code, which is optimised with all that it calls and not piece by piece."""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            drop_unused(function)
            # A wrapper only hands Python's objects to Numba's library, so optimising gains nothing.
            if ir_module.name == "wrapper" and function.blocks and not function.linkage:
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        level = min(getattr(config, "OPT", _MOST_OPTIMISED), _MOST_OPTIMISED)
        made = self._codegen._module_pass_manager(opt=level)
        # From Numba 0.62 on, the passes come with their builder.
        passes, *builder = made if isinstance(made, tuple) else [made]
        passes.run(self._final_module, *builder)


class LinkedOnly(Whole):
    """Code that runs only once it is linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Without machine code there is no place to note the function's Python objects."""
        return SimpleNamespace(set_env=lambda name, objects: None)
