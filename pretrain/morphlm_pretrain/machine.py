"""The hardware and the processes of a run, through accelerate."""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import psutil
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.tracking import get_available_trackers
from accelerate.utils import broadcast_object_list
from numpy.typing import NDArray

from morphlm_pretrain.settings import MachineSettings
from morphlm_tokenizers.errors import InputError, require
from morphlm_tokenizers.hardware import has_bf16, use_cuda


class Machine:
    def __init__(self, settings: MachineSettings, log_dir: str | None = None) -> None:
        self.settings = settings
        cuda = use_cuda()
        if settings.report_to:
            names = [str(name) for name in get_available_trackers()]
            require(settings.report_to in names, f"--report_to {settings.report_to}: not installed; found {names}")
        # Autocast is ours: accelerate fixes its precision for the life of the process, and a study may vary it.
        self.accelerator = Accelerator(
            cpu=not cuda,
            mixed_precision="no",
            log_with=settings.report_to,
            project_dir=log_dir,
            # The others wait while one process trains the tokenizer, which can take hours.
            kwargs_handlers=[InitProcessGroupKwargs(timeout=timedelta(days=7))],
        )
        self.device: torch.device = self.accelerator.device
        self.rank: int = self.accelerator.process_index
        self.processes: int = self.accelerator.num_processes
        self.bf16 = settings.precision == "bf16" or (settings.precision == "auto" and has_bf16(self.device))
        self.int16 = settings.precision == "auto" and not self.bf16 and not cuda and _only_avx2()
        self.micro_batch_size = settings.micro_batch_size or (512 if cuda else 32)
        torch.set_num_threads(settings.num_threads or _threads())

    def describe(self) -> str:
        each = self.device.type if self.device.type != "cpu" else f"cpu ({torch.get_num_threads()} threads)"
        return f"{self.processes} x {each}"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16, cache_enabled=False)

    def send(self, array: NDArray[Any]) -> torch.Tensor:
        """Only from pinned memory does a copy not wait for the GPU's earlier work."""
        tensor = torch.from_numpy(array)
        return tensor.pin_memory().to(self.device, non_blocking=True) if self.device.type == "cuda" else tensor

    def on_main[T](self, work: Callable[[], T]) -> T:
        """Do `work` in the first process only. All get its result, or its complaint about the input."""
        if self.processes == 1:
            return work()
        outcome: list[T | InputError | None] = [None]
        if self.rank == 0:
            try:
                outcome[0] = work()
            except InputError as error:
                outcome[0] = error
        result: T | InputError = broadcast_object_list(outcome)[0]
        if isinstance(result, InputError):
            raise result
        return result


def _only_avx2() -> bool:
    """AVX-512 multiplies as many floats at once as we do integers. numba must not compile for a generic CPU."""
    return torch.backends.cpu.get_cpu_capability() == "AVX2" and "NUMBA_CPU_NAME" not in os.environ


def _threads() -> int:
    launched = "ACCELERATE_MIXED_PRECISION" in os.environ or "LOCAL_RANK" in os.environ
    # Launchers set OMP_NUM_THREADS=1 unasked; any other value is the user's.
    if not launched or os.environ.get("OMP_NUM_THREADS", "1") != "1":
        return torch.get_num_threads()
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = min(allowed, psutil.cpu_count(logical=False) or allowed)
    return max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
