"""How kernels are compiled and cached, and the vector types that they are written in."""
