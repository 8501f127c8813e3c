"""Push a tokenizer or model to the Hugging Face Hub, and read back what morphlm recorded there."""

import logging
from pathlib import Path
from typing import Any

lazy from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token, hf_hub_download
lazy from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, RepositoryNotFoundError
lazy from huggingface_hub.utils import validate_repo_id

from morphlm_tokenizers.card import write_card
from morphlm_tokenizers.errors import InputError, require
from morphlm_tokenizers.folders import MANIFEST, WORD_CACHE, read_json, read_manifest
from morphlm_tokenizers.hub import hub_errors
from morphlm_tokenizers.loading import locate

PRIVATE_FILES = ("morfessor.txt", WORD_CACHE)  # they list the corpus's words
TOKENIZER_FILES = (  # no tokenizer has them all
    "tokenizer.json",
    "special_tokens_map.json",
    "base_tokenizer.json",
    "segmenter.json",
    "segmenter.safetensors",
    "lexicon.json",
)
# Only these are pushed.
LOADED_FILES = (
    MANIFEST,
    *TOKENIZER_FILES,
    "tokenizer_config.json",
    "config.json",
    "model.safetensors",
    *(path.name for path in (Path(__file__).parent / "runtime").glob("[a-z]*.py")),
)
log = logging.getLogger("morphlm")


def manifest_of(source: str) -> dict[str, Any]:
    """The manifest of a folder or Hub repository; empty if morphlm did not write it."""
    if Path(source).is_dir():
        return read_manifest(Path(source))
    with hub_errors(f"{source}: cannot be read from the Hub"):
        try:
            return read_manifest(Path(hf_hub_download(source, MANIFEST)).parent)
        except EntryNotFoundError, HfHubHTTPError:  # if the repository is missing too, loading it will say so
            return {}


def check_access(repo: str, public: bool, kind: str) -> None:
    """Find what would stop the push of a `tokenizer` or a `model` before any time is spent on training."""
    with hub_errors(f"cannot push to {repo}"):
        validate_repo_id(repo)
        require("/" in repo, f"cannot push to {repo}: name the repository as owner/name")
        require(get_token(), f"cannot push to {repo}: no Hub token. Run `hf auth login`, or set HF_TOKEN")
        api = HfApi()
        try:
            exposed = api.model_info(repo).private is False
        except RepositoryNotFoundError:
            api.whoami()  # the Hub answers a bad token as it does a missing repository
            exposed = False
    require(public or not exposed, f"{repo} exists and is public; pass --public to push there")
    require(
        kind == "model" or manifest_of(repo).get("kind") != "model",
        f"{repo} holds a model, which would be left with the wrong tokenizer; push to another repository",
    )


def push_folder(folder: Path, repo: str, public: bool, language: str | None = None) -> str:
    """Push a tokenizer folder, or a run's model, in one commit. Returns the repository's address."""
    require(folder.is_dir(), f"{folder}: no such folder")
    source = Path(locate(str(folder), "folder"))
    manifest = read_manifest(source)
    require(manifest.get("kind") in ("tokenizer", "model"), f"{folder} is not a morphlm tokenizer, model or run")
    check_access(repo, public, manifest["kind"])

    scores = source.parent / "metrics.json"
    metrics = read_json(scores) if manifest["kind"] == "model" and scores.is_file() else {}
    files = [CommitOperationAdd(name, source / name) for name in LOADED_FILES if (source / name).is_file()]
    files.append(CommitOperationAdd("README.md", write_card(source, repo, manifest, metrics, language).encode()))
    try:
        with hub_errors(f"the push to {repo} failed"):
            api = HfApi()
            url = api.create_repo(repo, private=not public, exist_ok=True)
            # What an earlier tokenizer left would be loaded with this one, and change its ids.
            stale = {*TOKENIZER_FILES, *PRIVATE_FILES} - {file.path_in_repo for file in files}
            removals = map(CommitOperationDelete, sorted(stale.intersection(api.list_repo_files(repo))))
            api.create_commit(repo, [*files, *removals], commit_message=f"Upload {manifest['kind']} from morphlm")
    except InputError as error:
        raise InputError(f"{error}. Nothing is lost: try again with `morphlm push`") from error
    log.info(f"Pushed to {url}")
    return str(url)
