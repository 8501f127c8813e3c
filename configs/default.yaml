# The defaults, which `morphlm pretrain --help` lists in full. Copy this file to start your own.
num_layers: 4
hidden_size: 312
num_heads: 12
intermediate_size: 1200
max_seq_length: 128
init: context
epochs: 1
batch_size: null  # follows the corpus's size
mask_rate: 0.15
