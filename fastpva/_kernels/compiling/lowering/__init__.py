"""Short LLVM code for what kernels are made of.

Numba copies an array's whole description to the stack and back each time it is used. The optimiser
undoes that, but writing, parsing and undoing it is much of the time that compiling takes. The
meaning is Numba's, and anything else is left to it. Like `pipeline`, this rests on private names.
"""

from numba.core import lowering

from .arithmetic import Arithmetic
from .arrays import Arrays
from .counts import Counts
from .loops import Loops, Unrolling
from .variables import Variables

# An override of a name that Numba has dropped would go unnoticed.
for _name in (
    *("init", "setup_function", "post_lower", "create_cpython_wrapper"),
    *("lower_block", "post_block", "lower_expr", "lower_binop", "lower_call"),
    *("lower_getitem", "lower_setitem", "incref", "decref"),
    *("alloca", "_find_singly_assigned_variable", "_disable_sroa_like_opt"),
):
    getattr(lowering.Lower, _name)


class ShortLowering(Arrays, Arithmetic, Loops, Unrolling, Counts, Variables):
    pass
