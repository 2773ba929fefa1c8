"""A stand-in for a GPU. It computes on the CPU, and keeps a GPU's rules about where tensors are."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")  # Only its name is borrowed.
aten = torch.ops.aten
# These need the values on the host, if only to learn the size of their result.
WAITS = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal, aten._unique2}
MOVES = {aten._to_copy, aten.copy_}
INDEXES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class OnDevice(torch.Tensor):
    def __new__(cls, values):
        return torch.Tensor._make_wrapper_subclass(
            cls,
            values.shape,
            values.stride(),
            values.storage_offset(),
            dtype=values.dtype,
            device=DEVICE,
        )

    def __init__(self, values):
        self.held = values

    def __repr__(self):
        return f"OnDevice({self.held})"

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise RuntimeError(f"{operation} met a tensor that was left on the device")


class StandIn(TorchDispatchMode):
    """Raises where devices mix, and lists in `transfers` all that crosses to or from the host."""

    def __init__(self):
        super().__init__()
        self.transfers, self.n_operations = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, kind = dict(kwargs or {}), operation.overloadpacket
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        there = [tensor for tensor in tensors if isinstance(tensor, OnDevice)]
        # As on a GPU, a tensor with no axes counts as a plain number.
        here = [t for t in tensors if not isinstance(t, OnDevice) and t.ndim and t.numel()]
        target = kwargs.get("device")
        ends_there = target == DEVICE if target else bool(there)
        if not there and not ends_there:
            return operation(*args, **kwargs)

        self.n_operations += 1
        if kind is aten.copy_:
            ends_there = isinstance(args[0], OnDevice)
        if kind in MOVES:
            crosses = len(there) < len(tensors) or not ends_there
        elif kind in INDEXES and isinstance(args[0], OnDevice):
            crosses = bool(here) or any(tensor.dtype == torch.bool for tensor in there[1:])
        elif here and there:
            raise RuntimeError(f"{operation}: expected all tensors to be on the same device")
        else:
            crosses = kind in WAITS
        if crosses:
            self.transfers.append(str(operation))

        if target:
            kwargs["device"] = torch.device("cpu")
        given = {id(tensor.held): tensor for tensor in there}
        args, kwargs = tree_map(lambda x: x.held if isinstance(x, OnDevice) else x, (args, kwargs))

        def place(result):
            if not (torch.is_tensor(result) and ends_there):
                return result
            return given[id(result)] if id(result) in given else OnDevice(result)

        return tree_map(place, operation(*args, **kwargs))


class Graph(TorchDispatchMode):
    """A stand-in for a CUDA graph: its capture changes nothing, and a replay runs no Python."""

    def __init__(self, work):
        super().__init__()
        self.calls, self.originals, self.n_replays = [], [], 0
        with self:
            work()
        for tensor, original in reversed(self.originals):
            tensor.data.copy_(original)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        # Batch normalisation does not declare that it writes its statistics.
        if operation._schema.is_mutable or "batch_norm" in operation.__name__:
            tensors = filter(torch.is_tensor, tree_leaves((args, kwargs)))
            self.originals += [(t, t.clone()) for t in tensors if 0 not in t.stride()]
        result = operation(*args, **kwargs)
        if not operation.is_view:
            self.calls.append((operation, args, kwargs, result))
        return result

    @torch.no_grad()
    def replay(self):
        self.n_replays += 1
        for operation, args, kwargs, result in self.calls:
            found = tree_leaves(operation(*args, **kwargs))
            for old, new in zip(tree_leaves(result), found, strict=True):
                if torch.is_tensor(old) and old.data_ptr() != new.data_ptr():
                    old.data.copy_(new)
