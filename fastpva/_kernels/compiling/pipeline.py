"""Shortens Numba's compiling. Like `private`, which imports it, it rests on private names.

Numba optimises each function that a kernel calls and turns it into machine code, and then does both
again within every caller. Here that is done once, for the kernel.
"""

import contextlib
import functools
import gc
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler, compiler_machinery, targetconfig, types
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped

from .lowering import ShortLowering

# An override of a name that Numba has dropped would go unnoticed.
for _name in "_optimize_functions", "_optimize_final_module", "_finalize_final_module", "codegen":
    getattr(codegen.JITCodeLibrary, _name)
for _name in "_library_class", "create_library":
    getattr(codegen.JITCPUCodegen, _name)
# Each serves something that kernels do without.
_UNUSED_PASSES = {
    untyped.WithLifting,  # `with`
    untyped.InlineClosureLikes,  # inner functions and comprehensions
    untyped.MakeFunctionToJitFunction,
    untyped.InlineInlinables,  # inline="always"
    untyped.FindLiterallyCalls,  # `literally`
    untyped.LiteralUnroll,  # `literal_unroll`
    untyped.LiteralPropagationSubPipelinePass,  # `isinstance` and `hasattr`
    typed.NopythonRewrites,  # fused expressions of whole arrays
    typed.AnnotateTypes,  # `inspect_types`
}


class _Whole(codegen.JITCodeLibrary):
    """A kernel's code, which is optimised with all that it calls and not piece by piece."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout


class _LinkedOnly(_Whole):
    """Code that runs only once it is linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Without machine code there is no place to note the function's Python objects."""
        return SimpleNamespace(set_env=lambda name, objects: None)


class _SharedFlags(compiler.Flags):
    """What callees see of a function's options.

    Numba looks up `min`, `np.empty` and every operator by their caller's options, which it hashes
    each time, and compiles them again for each set. No other code has these, so none gets ours.
    """

    def __hash__(self) -> int:
        return 0


@functools.cache
def _shared_flags(counts_references: bool) -> _SharedFlags:
    flags: Any = _SharedFlags()
    flags.nrt = counts_references
    flags.error_model = "numpy"
    return flags


@contextlib.contextmanager
def _creating(generator: Any, library: type) -> Iterator[None]:
    """Numba holds its lock meanwhile, so no other code is being compiled."""
    before = generator._library_class
    generator._library_class = library
    try:
        yield
    finally:
        generator._library_class = before


def loading_whole(generator: Any) -> Any:
    """A kernel that is loaded for another to call must still be able to run by itself."""
    return _creating(generator, codegen.JITCodeLibrary)


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """Compiling makes millions of objects, and looking for cycles among them takes a tenth."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


class _Passes(compiler_machinery.PassManager):
    def run(self, state: Any) -> None:
        generator = state.targetctx.codegen()
        if not state.flags.no_cpython_wrapper:
            state.library = _Whole(generator, state.func_id.func_qualname)
            state.library.enable_object_caching()
        flags = targetconfig.ConfigStack().enter(_shared_flags(state.flags.nrt))
        with flags, _creating(generator, _LinkedOnly), _without_collecting():
            super().run(state)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed.NativeLowering):
    _name = "fastpva_lowering"
    lowering_class = ShortLowering


class QuickCompiler(compiler.Compiler):
    def define_pipelines(self) -> list[_Passes]:
        passes = _Passes("nopython")
        usual = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state).passes
        for step, description in usual:
            if step not in _UNUSED_PASSES:
                passes.add_pass(_Lowering if step is typed.NativeLowering else step, description)
        passes.finalize()
        return [passes]


def ignore_literals(compiled: Any) -> None:
    """Numba would compile a function again for each constant that it is called with."""
    template = compiled.get_call_template

    def for_types(arguments: Any, named: Any) -> Any:
        return template(tuple(map(types.unliteral, arguments)), named)

    compiled.get_call_template = for_types
