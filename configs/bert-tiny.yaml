# About a sixth of TinyBERT's work a token, for a wide grid on a small machine. The learning rate is scaled to its width.
num_layers: 2
hidden_size: 128
num_heads: 4
intermediate_size: 512
learning_rate: 1.2e-3
