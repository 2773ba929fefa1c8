"""The few operations that the paper's network needs, three times over.

`interface.py` says what each operation does. `reference.py` is plain torch and runs anywhere,
`cpu/` is Numba, and `cuda/` is Triton.
"""
