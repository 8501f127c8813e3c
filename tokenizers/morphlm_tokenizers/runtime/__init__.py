"""The code that is saved beside a tokenizer that calls a segmenter, for `trust_remote_code=True`.

It must run where morphlm is not installed, so it imports only libraries and, by relative name, its own modules.
"""
