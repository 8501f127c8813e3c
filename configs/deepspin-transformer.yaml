# subword-entmax at the size of Peters and Martins (2022), for a GPU. Their grid is in the comments.
segmenter_width: 256  # 256 or 512
segmenter_layers: 6
segmenter_heads: 8
segmenter_dropout: 0.1
segmenter_inner_dropout: 0.3  # 0.1 or 0.3
segmenter_pieces: 2000  # for Czech and Mongolian, else 8000
segmenter_batch_tokens: 8192  # 1024 for Mongolian
segmenter_optimizer: adam
segmenter_weight_decay: 0.0
segmenter_learning_rate: 1.0e-3
segmenter_schedule: inverse-sqrt
segmenter_warmup_steps: 4000  # 4000 or 8000
sampling_alpha: 0.1
segmenter_steps: 400000
segmenter_patience: 500  # their five epochs were each 100 sampled copies of the data
