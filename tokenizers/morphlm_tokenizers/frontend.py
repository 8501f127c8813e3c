"""The lossless front end that all methods share: what a word is, and how its start is marked.

A word is a run of letters, a run of digits or one other character, with the space before it: `Hi, you` is read as
` Hi`, `,`, ` you`. Characters outside the vocabulary become their UTF-8 bytes, so `[UNK]` is never produced.
"""

from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers, pre_tokenizers, processors
from tokenizers.models import Model

from morphlm_tokenizers.folders import write_json
from morphlm_tokenizers.runtime.align import MAX_WORD_CHARS

SPECIAL = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}
HF_SETTINGS = {"clean_up_tokenization_spaces": False, "model_input_names": ["input_ids", "attention_mask"], **SPECIAL}
BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]
RESERVED = [*SPECIAL.values(), *BYTE_PIECES]
UNK_ID = RESERVED.index("[UNK]")

_WORDS = pre_tokenizers.Split(
    Regex(rf" ?[\p{{L}}\p{{M}}]{{1,{MAX_WORD_CHARS}}}| ?\p{{N}}{{1,{MAX_WORD_CHARS}}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]|\s"),
    "isolated",
)


def split_words(chunk: str) -> list[str]:
    """The words of a text that follows a space: `e-mail` gives ` e`, `-`, `mail`."""
    return [word for word, _ in _WORDS.pre_tokenize_str(" " + chunk)]


def assemble(model: Model, *, byte_level: bool = False) -> Tokenizer:
    """Put the front end around a model whose first ids are the special tokens.

    `byte_level` is for a model without byte fallback, whose pieces are spelt in the ByteLevel alphabet.
    """
    tokenizer = Tokenizer(model)
    names = "|".join(token.strip("[]") for token in SPECIAL.values())
    # The second step spares the special tokens' own spellings, which pass through the normalizer too.
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend(" "), normalizers.Replace(Regex(rf"\A (?=\[(?:{names})\]\z)"), "")]
    )
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([_WORDS, to_bytes]) if byte_level else _WORDS
    from_bytes = decoders.ByteLevel() if byte_level else decoders.ByteFallback()
    tokenizer.decoder = decoders.Sequence([from_bytes, decoders.Fuse(), decoders.Strip(" ", 1, 0)])
    tokenizer.add_special_tokens(
        [AddedToken(token, special=True, normalized=True, lstrip=token == "[MASK]") for token in SPECIAL.values()]
    )
    template = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[(token, RESERVED.index(token)) for token in ("[CLS]", "[SEP]")],
    )
    trim_spaces = processors.ByteLevel(add_prefix_space=True, trim_offsets=True)
    tokenizer.post_processor = processors.Sequence([trim_spaces, template])
    return tokenizer


def save(tokenizer: Tokenizer, folder: Path) -> None:
    """Write what `AutoTokenizer` needs, without the seconds that importing transformers takes."""
    tokenizer.save(str(folder / "tokenizer.json"))
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast", **HF_SETTINGS})
