# ModernBERT at TinyBERT's size. Its gated feed-forward layer has three matrices, so 800 matches BERT's 1200.
architecture: modernbert
intermediate_size: 800
embedding_lr_factor: 1
