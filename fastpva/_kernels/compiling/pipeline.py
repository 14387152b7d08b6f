"""Shortens Numba's compiling. Like `private`, which imports it, it rests on private names."""

import contextlib
import functools
import gc
import importlib
from collections.abc import Iterator
from typing import Any

from numba.core import codegen, compiler, compiler_machinery, postproc, targetconfig, types, utils
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.core.transforms import canonicalize_cfg

from .libraries import LinkedOnly, Whole
from .lowering import ShortLowering, are_scalars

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
def _replacing(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Numba holds its lock meanwhile, so no other code is being compiled."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def loading_whole(generator: Any) -> Any:
    """A kernel that is loaded for another to call must still be able to run by itself."""
    return _replacing(generator, "_library_class", codegen.JITCodeLibrary)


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


class _Lifetimes(postproc.PostProcessor):
    """Numba works out how long each variable lives after most passes, and needs it after one."""

    def run(self, emit_dels: bool = False, extend_lifetimes: bool = False) -> None:
        if emit_dels or self.func_ir.is_generator:
            return super().run(emit_dels, extend_lifetimes)
        self.func_ir.blocks = canonicalize_cfg(self.func_ir.blocks)
        self.func_ir.variable_lifetime = postproc.VariableLifetime(self.func_ir.blocks)
        self.func_ir.generator_info = None


@functools.cache
def _remembering_operators(typing: Any) -> Any:
    """For each `+` between two numbers, Numba would try all of NumPy's rules again."""
    resolve = typing.resolve_function_type
    remembered = functools.cache(lambda function, kinds: resolve(function, kinds, {}))

    def resolve_once(function: Any, kinds: Any, named: Any) -> Any:
        is_operator = getattr(function, "typing_key", None) in utils.OPERATORS_TO_BUILTINS
        if is_operator and are_scalars(kinds):
            return remembered(function, tuple(kinds))
        return resolve(function, kinds, named)

    return resolve_once


class _Passes(compiler_machinery.PassManager):
    def run(self, state: Any) -> None:
        generator = state.targetctx.codegen()
        typing = state.typingctx
        if not state.flags.no_cpython_wrapper:
            state.library = Whole(generator, state.func_id.func_qualname)
            state.library.enable_object_caching()
        with (
            targetconfig.ConfigStack().enter(_shared_flags(state.flags.nrt)),
            _replacing(generator, "_library_class", LinkedOnly),
            _replacing(postproc, "PostProcessor", _Lifetimes),
            _replacing(typing, "resolve_function_type", _remembering_operators(typing)),
            _without_collecting(),
        ):
            super().run(state)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed.NativeLowering):
    _name = "fastpva_lowering"
    lowering_class = ShortLowering


class QuickCompiler(compiler.Compiler):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        """The first loads Numba's functions, which import SciPy's BLAS to see that it is there."""
        with _without_collecting():
            algebra = importlib.import_module("numba.np.linalg")
            with _replacing(algebra, "ensure_blas", lambda: None):
                super().__init__(*arguments, **named)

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
