"""Compile every kernel, as training and voting launch it, for the GPUs named. It needs none."""

import sys

import torch
import triton
from triton.backends.compiler import GPUTarget

from mcnn.backends.cuda.backend import Cuda
from mcnn.backends.cuda.program import TILES, Program
from mcnn.models.proof import _trial

launches = {}
Program.launch = lambda self, kernel, grid, *args: launches.setdefault(kernel, args)
Cuda.accepts = lambda tensor: True
_trial("cuda", torch.device("cpu"), cuda_graphs=False)
assert launches.keys() == TILES.keys()

KINDS = {
    torch.float32: "*fp32",
    torch.int32: "*i32",
    torch.int64: "*i64",
    int: "i32",
    float: "fp32",
}
for kernel, args in launches.items():
    constants = {name: size for name, size in TILES[kernel].items() if name.isupper()}
    options = {name: size for name, size in TILES[kernel].items() if name.islower()}
    kinds = [KINDS[getattr(arg, "dtype", type(arg))] for arg in args] + ["constexpr"] * len(
        constants
    )
    signature = dict(zip(kernel.arg_names, kinds, strict=True))
    source = triton.compiler.ASTSource(kernel, signature, constants)
    for capability in map(int, sys.argv[1:]):
        compiled = triton.compile(source, GPUTarget("cuda", capability, 32), options)
        print(kernel.__name__, capability, len(compiled.asm["cubin"]), compiled.metadata.shared)
