"""Shortens Numba's compiling. Like `private`, which imports it, it rests on private names."""

import contextlib
import functools
import gc
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import (
    codegen,
    compiler,
    compiler_machinery,
    errors,
    interpreter,
    postproc,
    targetconfig,
    typeinfer,
    types,
)
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.core.transforms import canonicalize_cfg

from .inference import call_resolver
from .libraries import LinkedOnly, Whole
from .lowering import ShortLowering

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

    Numba looks up `np.empty` and every operator by their caller's options, which it hashes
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


def _with_stack_room(function: Callable[..., None], *arguments: Any) -> None:
    """CPython maps memory for each call that crosses the end of its 16 kB of frames, and unmaps it.

    A frame that is too large for that gets twice its size, which leaves room for all that it calls.
    """
    function(*arguments)


_with_stack_room.__code__ = _with_stack_room.__code__.replace(co_stacksize=2**15)


def _without_notes(*arguments: Any, **named: Any) -> Any:
    """A typing error names its line anyway, and noting more for each statement takes long."""
    return contextlib.nullcontext()


def _unchanged(function_ir: Any) -> Any:
    return function_ir


_STAND_INS = (
    (postproc, "PostProcessor", _Lifetimes),
    (typeinfer, "new_error_context", _without_notes),
    (errors.WarningsFixer, "catch_warnings", _without_notes),  # type: ignore[attr-defined]
    # These look through all the code for `with` and for dictionaries.
    (interpreter, "peep_hole_delete_with_exit", _unchanged),
    (interpreter, "peep_hole_fuse_dict_add_updates", _unchanged),
)
for _owner, _name, _ in _STAND_INS:
    getattr(_owner, _name)


class _Passes(compiler_machinery.PassManager):
    def run(self, state: Any) -> None:
        generator = state.targetctx.codegen()
        if not state.flags.no_cpython_wrapper:
            state.library = Whole(generator, state.func_id.func_qualname)
            state.library.enable_object_caching()
        stand_ins = (
            *_STAND_INS,
            (generator, "_library_class", LinkedOnly),
            (state.typingctx, "resolve_function_type", call_resolver(state)),
        )
        with contextlib.ExitStack() as stack:
            stack.enter_context(targetconfig.ConfigStack().enter(_shared_flags(state.flags.nrt)))
            stack.enter_context(_without_collecting())
            for stand_in in stand_ins:
                stack.enter_context(_replacing(*stand_in))
            _with_stack_room(super().run, state)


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
        # This one marks where each variable ends, so that its reference can be given back.
        unused = _UNUSED_PASSES | (set() if self.state.flags.nrt else {typed.IRLegalization})
        for step, description in usual:
            if step not in unused:
                passes.add_pass(_Lowering if step is typed.NativeLowering else step, description)
        passes.finalize()
        return [passes]


def ignore_literals(compiled: Any) -> None:
    """Numba would compile a function again for each constant that it is called with."""
    template = compiled.get_call_template

    def for_types(arguments: Any, named: Any) -> Any:
        return template(tuple(map(types.unliteral, arguments)), named)

    compiled.get_call_template = for_types
