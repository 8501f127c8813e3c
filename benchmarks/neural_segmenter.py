"""`subword-entmax` against stock models of its size: a training step, and beam search over the Czech dev words.

Usage: python benchmarks/neural_segmenter.py FOLDER_OF_A_CZECH_SUBWORD_ENTMAX
"""

import copy
import random
import sys
from functools import partial
from typing import Any

from timing import data_dir, timed
from torch import Tensor, nn
from transformers import BartConfig, BartForConditionalGeneration

from morphlm_tokenizers.gold import read_gold
from morphlm_tokenizers.hardware import has_bf16, keep_freed_memory
from morphlm_tokenizers.methods.network import load_network
from morphlm_tokenizers.neural.optimizers import make_optimizers
from morphlm_tokenizers.neural.spelling import Pair, batch_loss, epoch_batches
from morphlm_tokenizers.runtime.layers import pad_rows
from morphlm_tokenizers.runtime.pieces import END, PAD
from morphlm_tokenizers.settings import GoldSettings, NeuralSettings


class StockTransformer(nn.Module):
    """Behind our networks' interface, so that it gets the same precision and loss."""

    def __init__(self, symbols: int, width: int, layers: int, heads: int, dropout: float, inner_dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, width)
        options: Any = {"dropout": inner_dropout, "batch_first": True, "norm_first": True}
        self.body = nn.Transformer(width, heads, layers, layers, 4 * width, **options)
        for name, module in self.body.named_modules():
            if isinstance(module, nn.Dropout) and name[-1].isdigit():  # those on the residual branches
                module.p = dropout

    def encode(self, source: Tensor) -> Tensor:
        return source

    def decode(self, source: Tensor, inputs: Tensor) -> tuple[Tensor, None]:
        causal = nn.Transformer.generate_square_subsequent_mask(inputs.shape[1], inputs.device)
        padding = {"src_key_padding_mask": source == PAD, "memory_key_padding_mask": source == PAD}
        hidden = self.body(
            self.embedding(source), self.embedding(inputs), tgt_mask=causal, tgt_is_causal=True, **padding
        )
        return hidden @ self.embedding.weight.T, None


def train(network: Any, batches: list[list[Pair]], settings: NeuralSettings) -> None:
    optimizers = make_optimizers(network.train(), settings)
    for batch in batches:
        batch_loss(network, batch, 1.5).backward()
        for optimizer in optimizers:
            optimizer.step()
        network.zero_grad()


def stock_bart(symbols: int, shape: dict[str, Any]) -> Any:
    sizes = {"layers": shape["layers"], "attention_heads": shape["heads"], "ffn_dim": 4 * shape["width"]}
    both = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    config = BartConfig(vocab_size=symbols, d_model=shape["width"], pad_token_id=PAD, **both)
    return BartForConditionalGeneration(config).eval()


def generate(model: Any, pairs: list[Pair], batch_words: int) -> None:
    """Untrained, so it is given just the steps that each batch's longest gold analysis needs."""
    pairs = sorted(pairs, key=lambda pair: len(pair[0]))
    for first in range(0, len(pairs), batch_words):
        source, target = (
            pad_rows(side).to(model.device) for side in zip(*pairs[first : first + batch_words], strict=True)
        )
        model.generate(
            source, attention_mask=source != PAD, num_beams=5, max_new_tokens=target.shape[1], eos_token_id=END
        )


def main() -> None:
    gold = {row.word: row.morphs for row in read_gold(data_dir() / "sigmorphon2022/ces.word.dev.tsv", GoldSettings())}
    segmenter: Any = load_network(sys.argv[1])
    symbols, shape = len(segmenter.pieces), segmenter.config["shape"]
    device = segmenter.network.embedding.weight.device
    keep_freed_memory()
    muon, adam = NeuralSettings(), NeuralSettings(segmenter_optimizer="adam")
    entrants = {  # the same words for all; the stock model gets them in batches of like length
        "morphlm, Muon": (copy.deepcopy(segmenter.network), muon, True),
        "morphlm, Adam": (copy.deepcopy(segmenter.network), adam, True),
        "nn.Transformer, Adam": (StockTransformer(symbols, **shape).to(device), adam, False),
    }
    print(f"Training on {device.type} in {'bf16' if has_bf16(device) else 'fp32'}, words/s")
    for name, (network, settings, packed) in entrants.items():
        batches = epoch_batches(gold, segmenter.pieces, settings, random.Random(0), packed=packed)
        seconds = min(timed(partial(train, network, batches, settings))[0] for _ in range(2))
        print(f"  {name:22}{len(gold) / seconds:7,.0f}")

    plain = NeuralSettings(sample_source=False, sample_target=False)
    pairs = [pair for batch in epoch_batches(gold, segmenter.pieces, plain, random.Random(0)) for pair in batch]
    ours = min(timed(lambda: segmenter.segment(list(gold)))[0] for _ in range(3))
    model = stock_bart(symbols, shape).to(device)
    sizes = (128, 256, 512) if device.type == "cpu" else (1024, 2048, 4096)
    stock = min(timed(partial(generate, model, pairs, size))[0] for size in sizes)
    print(f"Beam 5, words/s: morphlm {len(gold) / ours:,.0f}, generate {len(gold) / stock:,.0f}: {stock / ours:.1f}x")


if __name__ == "__main__":
    main()
