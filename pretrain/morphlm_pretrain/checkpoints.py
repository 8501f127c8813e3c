"""Checkpoints: whole or absent, and holding all that an exact resume needs."""

import io
import shutil
from pathlib import Path

import torch

from morphlm_pretrain.step import Stepper
from morphlm_tokenizers.folders import atomic_folder, remove_partial


def save_checkpoint(folder: Path, stepper: Stepper, log: list[tuple[float, int]], keep: int) -> None:
    """`log` has the loss and the tokens of each step so far."""
    remove_partial(folder)
    state = {
        "model": stepper.bert.state_dict(),
        "optimizer": stepper.optimizer.state_dict(),
        "log": log,
    }
    buffer = io.BytesIO()  # torch's own writer turns a full disk into an error that does not name it
    torch.save(state, buffer)
    with atomic_folder(folder / f"step-{len(log):09}") as scratch:
        (scratch / "state.pt").write_bytes(buffer.getbuffer())
    for old in sorted(folder.glob("step-*"))[:-keep]:
        shutil.rmtree(old)


def newest_checkpoint(folder: Path) -> Path | None:
    return max(folder.glob("step-*"), default=None)


def load_checkpoint(folder: Path, stepper: Stepper) -> list[tuple[float, int]]:
    """Restore the newest checkpoint, if there is one, and return its log."""
    newest = newest_checkpoint(folder)
    if newest is None:
        return []
    state = torch.load(newest / "state.pt", map_location="cpu", weights_only=True)
    stepper.bert.load_state_dict(state["model"])
    stepper.optimizer.load_state_dict(state["optimizer"])
    return list(state["log"])
