"""Where a neural segmenter's training stands, saved so that the same command carries on."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor, nn
from torch.optim import Optimizer


@dataclass
class Progress:
    step: int = 0
    epoch: int = 0
    seconds: float = 0.0
    best_distance: float = math.inf
    best_step: int = 0
    checks_since_best: int = 0
    plateau_factor: float = 1.0


def save_progress(
    path: Path, progress: Progress, network: nn.Module, best: dict[str, Tensor], optimizers: list[Optimizer]
) -> None:
    groups = {"network": network.state_dict(), "best": best}
    for which, optimizer in enumerate(optimizers):
        groups |= {f"{which}.{i}": state for i, state in optimizer.state_dict()["state"].items()}
    tensors = {f"{group}/{name}": tensor for group, members in groups.items() for name, tensor in members.items()}
    partial = path.with_suffix(".partial")
    partial.write_bytes(safetensors.torch.save(tensors, {"progress": json.dumps(asdict(progress))}))
    partial.replace(path)


def load_progress(path: Path, network: nn.Module, optimizers: list[Optimizer]) -> tuple[Progress, dict[str, Tensor]]:
    """Restore the network and the optimisers. Returns the progress and the best weights so far."""
    if not path.exists():
        return Progress(), {}
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in safetensors.torch.load(path.read_bytes()).items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = tensor
    network.load_state_dict(groups.pop("network"))
    best = groups.pop("best")
    for which, optimizer in enumerate(optimizers):
        states = {int(key.split(".")[1]): state for key, state in groups.items() if key.startswith(f"{which}.")}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
    with safetensors.safe_open(path, "pt") as file:
        return Progress(**json.loads(file.metadata()["progress"])), best
