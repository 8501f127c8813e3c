"""Publish on the Hugging Face Hub."""

from pathlib import Path

from morphlm_tokenizers.publishing import push_folder


def push(folder: str | Path, repo: str, *, public: bool = False, language: str | None = None) -> str:
    """Push a tokenizer folder, or a run's model, and return its address. It is private unless `public`."""
    return push_folder(Path(folder).expanduser(), repo, public, language)
