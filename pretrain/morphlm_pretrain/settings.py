"""Settings of the model and its training. Light to import, since `--help` reads them."""

from dataclasses import dataclass
from typing import Literal

from morphlm_tokenizers.errors import require, require_positive


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """Model.

    Attributes:
        architecture: The checkpoint's stock class. `--config modernbert` has sizes to match TinyBERT's.
        num_layers: Transformer layers.
        hidden_size: Width of the model.
        num_heads: Attention heads.
        intermediate_size: Width of the feed-forward layers.
        max_seq_length: Tokens in a sequence, special tokens included.
        dropout: Hidden and attention dropout.
        init: `local` aims a BERT's heads at neighbours, and `context` also fits them to counts. `stock` does neither.
    """

    architecture: Literal["bert", "modernbert"] = "bert"
    num_layers: int = 4
    hidden_size: int = 312
    num_heads: int = 12
    intermediate_size: int = 1200
    max_seq_length: int = 128
    dropout: float = 0.0
    init: Literal["context", "local", "stock"] = "context"

    def __post_init__(self) -> None:
        require_positive(self, "num_layers", "hidden_size", "num_heads", "intermediate_size")
        require(self.hidden_size % self.num_heads == 0, "--hidden_size must be a multiple of --num_heads")
        require(
            self.architecture == "bert" or self.hidden_size // self.num_heads % 2 == 0,
            "ModernBERT's rotary positions need --hidden_size to be a multiple of twice --num_heads",
        )
        require(8 <= self.max_seq_length <= 8192, f"--max_seq_length must be 8 to 8192, not {self.max_seq_length}")
        require(0 <= self.dropout < 1, f"--dropout must be at least 0 and below 1, not {self.dropout}")


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """Training.

    Attributes:
        epochs: Passes over the training text.
        max_steps: Optimiser steps; replaces `epochs`.
        batch_size: Sequences per optimiser step over all processes. By default it follows the corpus's size.
        optimizer: `adamw` has betas 0.9 and 0.98; `adam` is plain Adam, with no weight decay.
        learning_rate: Peak learning rate.
        embedding_lr_factor: Multiplies it for the word embeddings, most of which are seldom updated.
        weight_decay: Decoupled weight decay on matrices.
        warmup_fraction: Share of the steps over which the learning rate rises from zero.
        decay_fraction: Share of the steps, at the end, over which it falls to zero.
        max_grad_norm: Gradient clipping; null for none.
        mask_rate: Share of tokens to predict in training. Evaluation has its own rate.
        whole_word_masking: Mask all the pieces of a word together.
    """

    epochs: float = 1.0
    max_steps: int | None = None
    batch_size: int | None = None
    optimizer: Literal["adamw", "adam"] = "adamw"
    learning_rate: float = 5e-4
    embedding_lr_factor: float = 4.0
    weight_decay: float = 0.01
    warmup_fraction: float = 0.05
    decay_fraction: float = 0.6
    max_grad_norm: float | None = 1.0
    mask_rate: float = 0.15
    whole_word_masking: bool = False

    def __post_init__(self) -> None:
        require_positive(
            self, "epochs", "max_steps", "batch_size", "learning_rate", "embedding_lr_factor", "max_grad_norm"
        )
        require(0 < self.mask_rate < 1, f"--mask_rate must lie between 0 and 1, not {self.mask_rate}")
        for name in ("weight_decay", "warmup_fraction", "decay_fraction"):
            require(0 <= getattr(self, name) <= 1, f"--{name} must be 0 to 1, not {getattr(self, name)}")


@dataclass(frozen=True, kw_only=True)
class MachineSettings:
    """Hardware, checkpoints and logging. These may change when a run carries on.

    Attributes:
        precision: `auto` is bf16 where the hardware has it, else int16 products where they pay, else fp32.
        micro_batch_size: Most sequences that a process holds at once; larger batches accumulate gradients.
        num_threads: CPU threads for each process. By default the processes share all cores.
        save_steps: Write a checkpoint every so many steps.
        save_minutes: Write a checkpoint every so many minutes.
        keep_checkpoints: How many checkpoints to keep.
        report_to: An accelerate tracker for the loss, such as tensorboard or wandb.
    """

    precision: Literal["auto", "bf16", "fp32"] = "auto"
    micro_batch_size: int | None = None
    num_threads: int | None = None
    save_steps: int | None = None
    save_minutes: float = 10.0
    keep_checkpoints: int = 2
    report_to: str | None = None

    def __post_init__(self) -> None:
        require_positive(self, "micro_batch_size", "num_threads", "save_steps", "save_minutes", "keep_checkpoints")
