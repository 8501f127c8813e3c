"""How soon we reach the held-out BPC that ModernBERT has after 3M tokens of Danish, at its best learning rate.

Both get one tokenizer, text, batch size and training loop. A time is that of the whole run, scoring included.
"""

import argparse
import tempfile
from functools import partial
from typing import Any

from timing import data_dir, timed

import morphlm

CHARS_PER_SOURCE = 3_800_000  # 3M tokens at 12,000 ids


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer_rates", type=float, nargs="+", default=[5e-4, 1e-3, 2.5e-3])
    parser.add_argument("--epochs", type=float, nargs="+", default=[0.02, 0.05, 0.1, 0.2], help="ours, until one wins")
    args = parser.parse_args()
    sources = sorted((data_dir() / "text/da").iterdir())
    text: dict[str, Any] = {"corpus": sources, "chars_per_source": CHARS_PER_SOURCE}
    with tempfile.TemporaryDirectory() as scratch:
        tokenizer = f"{scratch}/tokenizer"
        morphlm.train_tokenizer(method="unigram", vocab_size=12_000, output_dir=tokenizer, **text)
        pretrain = partial(morphlm.pretrain, tokenizer=tokenizer, output_dir=f"{scratch}/run", overwrite=True, **text)
        pretrain(config="debug", chars_per_source=100_000)  # pays for the imports

        def run(name: str, config: str, **settings: float) -> tuple[float, float]:
            seconds, metrics = timed(partial(pretrain, config=config, **settings))
            scores = f"BPC {metrics['bpc']:.3f}, word BPC {metrics['word_bpc']:.3f}"
            print(f"{name}: {metrics['train_tokens']:,} tokens, {seconds:.0f} s, {scores}", flush=True)
            return metrics["bpc"], seconds

        goal, allowed = min(run(f"ModernBERT at {rate}", "modernbert", learning_rate=rate) for rate in args.peer_rates)
        for epochs in args.epochs:
            bpc, seconds = run("morphlm", "default", epochs=epochs)
            if bpc <= goal:
                print(f"Reached in {seconds / allowed:.2f} of the peer's time")
                return
        print("Not reached")


if __name__ == "__main__":
    main()
