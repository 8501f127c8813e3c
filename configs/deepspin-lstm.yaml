# char-lstm and char-entmax at the size of Peters and Martins (2022), for a GPU. Their grid is in the comments.
segmenter_width: 512  # 512 or 1024
segmenter_layers: 2  # 1 or 2
segmenter_dropout: 0.3
segmenter_batch_tokens: 400  # about 32 words; 16, 32 or 64 words for Czech and Mongolian, else 256 or 512
segmenter_optimizer: adam
segmenter_weight_decay: 0.0
segmenter_learning_rate: 1.0e-3  # 1e-3, 5e-4 or 1e-4
segmenter_schedule: plateau
segmenter_steps: 150000
segmenter_patience: 5
