"""Ask any Hugging Face masked LM about chosen positions."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers import AutoModelForMaskedLM

from morphlm_tokenizers.errors import require
from morphlm_tokenizers.hardware import keep_freed_memory, use_cuda
from morphlm_tokenizers.hub import hub_errors
from morphlm_tokenizers.loading import HfTokenizer, frame

Ids = NDArray[np.int64]


class Question(NamedTuple):
    ids: Ids  # of any length, with masks in place and no special tokens around them
    positions: Ids  # rising
    targets: Ids


class Answer(NamedTuple):
    bits: NDArray[np.float64]  # spent on each target
    guesses: Ids


def load_model(source: str, *, trust_remote_code: bool = False) -> Any:
    with hub_errors(f"{source}: cannot be loaded as a masked language model"):
        model, report = AutoModelForMaskedLM.from_pretrained(
            source, dtype=torch.float32, trust_remote_code=trust_remote_code, output_loading_info=True
        )
    # transformers fills missing weights at random, and the scores would be those of noise.
    missing = sorted(report["missing_keys"])
    require(not missing, f"{source} is not a whole masked language model: it lacks {', '.join(missing[:3])}")
    return model.to("cuda" if use_cuda() else "cpu")


class MaskedLM:
    """Scores in fp32, so that they do not move with the batch size or the hardware's bf16."""

    def __init__(self, model: Any, tokenizer: HfTokenizer, batch_size: int) -> None:
        require(tokenizer.mask_token_id is not None, "the model's tokenizer has no mask token")
        self.model, self.tokenizer, self.batch_size = model.eval(), tokenizer, batch_size
        self.mask_id: int = tokenizer.mask_token_id
        self.prefix, self.suffix = frame(tokenizer)
        positions = getattr(model.config, "max_position_embeddings", 512)
        # RoBERTa's positions start after the padding id.
        table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:
            positions -= padding + 1
        self.length: int = min(positions, tokenizer.model_max_length)
        self.width = self.length - len(self.prefix) - len(self.suffix)
        keep_freed_memory()
        # Nearly every batch has a new shape, and oneDNN and its wrapper would each keep a thousand kernels.
        for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(name, "128")

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        parts = [(i, *part) for i, question in enumerate(questions) for part in narrow(question, self.width)]
        parts.sort(key=lambda part: len(part[2].ids))  # rows of one length need no padding
        answers = [Answer(np.zeros(len(q.positions)), np.zeros(len(q.positions), np.int64)) for q in questions]
        for first in range(0, len(parts), self.batch_size):
            batch = parts[first : first + self.batch_size]
            bits, guesses = self._forward([question for _, _, question in batch])
            done = 0
            for i, which, _ in batch:
                answers[i].bits[which] = bits[done : done + len(which)]
                answers[i].guesses[which] = guesses[done : done + len(which)]
                done += len(which)
        return answers

    @torch.inference_mode()
    def _forward(self, questions: list[Question]) -> Answer:
        rows = [[*self.prefix, *question.ids.tolist(), *self.suffix] for question in questions]
        longest, device = max(map(len, rows)), self.model.device
        pad = self.tokenizer.pad_token_id or 0
        ids = torch.tensor([row + [pad] * (longest - len(row)) for row in rows], device=device)
        attention = (torch.arange(longest) < torch.tensor([len(row) for row in rows])[:, None]).long().to(device)
        places = [i * longest + len(self.prefix) + question.positions for i, question in enumerate(questions)]
        index = torch.from_numpy(np.concatenate(places)).to(device)
        targets = torch.from_numpy(np.concatenate([question.targets for question in questions])).to(device)

        def select(hidden: Tensor) -> Tensor:
            return hidden.flatten(0, 1)[index][None]

        fast = _OneDnnLinear() if device.type == "cpu" and torch.backends.mkldnn.is_available() else nullcontext()
        with fast, _narrowed_head(self.model, select) as narrowed:
            logits = self.model(input_ids=ids, attention_mask=attention).logits
        logits = (logits if narrowed else select(logits))[0]
        nats = functional.cross_entropy(logits, targets, reduction="none")
        return Answer(nats.cpu().double().numpy() / np.log(2), logits.argmax(1).cpu().numpy())


def narrow(question: Question, width: int) -> Iterator[tuple[Ids, Question]]:
    """Cover the targets with slices of at most `width` tokens. Yields which targets each slice asks about.

    A target goes to the slice in whose middle half it lies, so it keeps context on both sides.
    """
    ids, positions, targets = question
    stride = max(1, width // 2)
    starts = np.clip((positions - (width - stride) // 2) // stride * stride, 0, max(0, len(ids) - width))
    for start in np.unique(starts):
        which = np.flatnonzero(starts == start)
        yield which, Question(ids[start : start + width], positions[which] - start, targets[which])


@contextmanager
def _narrowed_head(model: Any, select: Callable[[Tensor], Tensor]) -> Iterator[list[bool]]:
    """Feed the vocabulary head only the selected positions. The list stays empty if the model bypasses that module."""
    called: list[bool] = []

    def hook(_: nn.Module, args: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        called.append(True)
        return (select(args[0]), *args[1:])

    head = model.cls if model.config.model_type == "bert" else model.get_output_embeddings()
    with head.register_forward_pre_hook(hook) if isinstance(head, nn.Module) else nullcontext():
        yield called


class _OneDnnLinear(TorchFunctionMode):
    """torch sends fp32 products to MKL, which is half as fast as oneDNN on AMD processors."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.linear and len(args) == 3 and args[0].dtype == torch.float32:
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))
