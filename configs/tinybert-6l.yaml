# The larger TinyBERT, with the learning rate scaled down for its width.
num_layers: 6
hidden_size: 768
num_heads: 12
intermediate_size: 3072
learning_rate: 2.0e-4
