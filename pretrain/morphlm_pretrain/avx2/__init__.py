"""Kernels for processors with AVX2 and no bf16. Each runs on the calling thread alone, without the GIL."""
