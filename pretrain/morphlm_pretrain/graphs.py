"""CUDA graphs. A GPU runs a small model's kernels faster than Python can launch them."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Replayed:
    """`work`, recorded once for each shape of its arguments. A result holds until the next call.

    All else that `work` reads or writes, such as weights and gradients, must stay where it is in memory.
    """

    def __init__(self, work: Callable[..., Tensor]) -> None:
        self.work = work
        self.stream, self.pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.recordings: dict[tuple[torch.Size, ...], _Recording] = {}

    def __call__(self, *tensors: Tensor) -> Tensor:
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes not in self.recordings:
            return self._run_and_record(shapes, tensors)
        graph, inputs, output = self.recordings[shapes]
        for recorded, tensor in zip(inputs, tensors, strict=True):
            recorded.copy_(tensor)
        graph.replay()
        return output

    def _run_and_record(self, shapes: tuple[torch.Size, ...], tensors: tuple[Tensor, ...]) -> Tensor:
        """Recording runs nothing, and needs a real run before it to have set up the libraries and the gradients."""
        graph, inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in tensors]
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            result = self.work(*inputs)
        with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
            self.recordings[shapes] = _Recording(graph, inputs, self.work(*inputs))
        return result
