"""Token store, masking, model and training loop. The output is a stock Hugging Face checkpoint."""
