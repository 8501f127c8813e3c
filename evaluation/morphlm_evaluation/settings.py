"""Settings of the evaluation protocols. Light to import, since `--help` reads them."""

from dataclasses import dataclass

from morphlm_tokenizers.errors import require, require_positive


@dataclass(frozen=True, kw_only=True)
class ProtocolSettings:
    """Evaluation. Results that differ in these are not ranked together.

    Attributes:
        eval_seed: Seed of the evaluation masks.
        eval_mask_rate: Share of the tokens, or words, that is hidden.
        window_chars: Characters of context in the word protocol.
    """

    eval_seed: int = 0
    eval_mask_rate: float = 0.15
    window_chars: int = 128

    def __post_init__(self) -> None:
        require_positive(self, "window_chars")
        require(self.eval_seed >= 0, f"--eval_seed must be 0 or more, not {self.eval_seed}")
        require(
            0 < self.eval_mask_rate <= 1, f"--eval_mask_rate must be above 0 and at most 1, not {self.eval_mask_rate}"
        )
