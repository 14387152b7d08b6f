"""What the processor that is compiled for can do. The compiler aborts on anything else."""

from llvmlite import binding
from numba import config


def _has(feature: str) -> bool:
    stated = getattr(config, "CPU_FEATURES", None)
    features = binding.get_host_cpu_features().flatten() if stated is None else stated
    return bool(getattr(config, "ENABLE_AVX", True)) and f"+{feature}" in features.split(",")


HAS_WIDE_REGISTERS = _has("avx512f")
HAS_BYTE_PAIRS = _has("avx2")
HAS_BYTE_PRODUCTS = _has("avx512vnni")
HAS_BIT_COUNTS = _has("avx512vpopcntdq")
