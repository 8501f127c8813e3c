"""`accelerate launch pretrain.py ...` is `morphlm pretrain ...`."""

import sys

from morphlm.cli import main

if __name__ == "__main__":
    main(["pretrain", *sys.argv[1:]])
