# Runs the whole path in seconds. Its scores mean nothing.
chars_per_source: 100000
num_layers: 2
hidden_size: 64
num_heads: 2
intermediate_size: 128
max_seq_length: 64
batch_size: 8
max_steps: 10
