# MorSeD's recipe (van der Goot et al., 2025), meant for 320M characters. On small corpora it stays at token
# frequencies. The paper gives no schedule, dropout or sequence length: the rate is constant and dropout is BERT's.
optimizer: adam
learning_rate: 1.0e-3
batch_size: 512
epochs: 1
init: stock
dropout: 0.1
embedding_lr_factor: 1
warmup_fraction: 0
decay_fraction: 0
max_grad_norm: null
