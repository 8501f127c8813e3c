"""What counting neighbours tells about tokens. It finds in seconds what gradient descent needs a million tokens for.

Vectors are a low-rank factor of positive pointwise mutual information (Levy and Goldberg, 2014). Linear discriminant
analysis then gives the maps by which a neighbour's vector predicts a token's.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn import functional

MAX_TOKENS, STRETCH = 10_000_000, 1000  # a longer text is sampled in evenly spaced stretches
DISTANCES = {1: 1.0, 2: 0.5}  # each has this weight in the vectors, to the left and to the right
CONTEXT_POWER = 0.75  # tames the mutual information of rare neighbours
COUNT_POWER = 0.25  # frequent tokens get more say in which directions are kept
HALF_TRUSTED = 3  # occurrences
NOISE, RIDGE = 0.5, 0.3


class Neighbours(NamedTuple):
    vectors: Tensor  # [ids, width], with entries of about unit size
    mean: Tensor  # of the running tokens' vectors
    maps: dict[int, Tensor]  # by offset: `vectors @ map @ (vector there - mean)` adds to each id's log frequency


def count_neighbours(ids: NDArray[np.unsignedinteger], vocab_size: int, width: int) -> Neighbours:
    stride = STRETCH * math.ceil(len(ids) / MAX_TOKENS)
    sample = np.concatenate([ids[first : first + STRETCH] for first in range(0, len(ids), stride)]).astype(np.int32)
    counts = np.bincount(sample, minlength=vocab_size).astype(np.float32)
    pairs = {}
    for distance in DISTANCES:
        places = sample[:-distance], sample[distance:]
        pairs[distance] = sparse.csr_array((np.ones(len(places[0]), np.float32), places), (vocab_size, vocab_size))
    vectors = _vectors(pairs, counts, width)

    shares = torch.from_numpy(counts) / len(sample)
    mean = shares @ vectors
    centred = vectors - mean
    precision = torch.linalg.inv(centred.T * shares @ centred + RIDGE * torch.eye(width))
    maps = {}
    for distance, table in pairs.items():
        maps[distance] = precision @ (centred.T @ torch.from_numpy(table @ centred.numpy()) / len(sample)) @ precision
        maps[-distance] = maps[distance].T
    return Neighbours(vectors, mean, maps)


def _vectors(pairs: dict[int, sparse.csr_array], counts: NDArray[np.float32], width: int) -> Tensor:
    """The rarer a token, the more of its vector is random."""
    blocks = [
        DISTANCES[distance] * _information(side) for distance, table in pairs.items() for side in (table, table.T)
    ]
    lengths = np.sqrt(sum((block * block).sum(1) for block in blocks))
    scales = sparse.diags_array((counts + 1) ** COUNT_POWER / (lengths + 1e-6))
    vectors = functional.normalize(_factor([scales @ block for block in blocks], width))
    vectors = functional.normalize(vectors - vectors.mean(0)) * math.sqrt(width)
    trust = torch.from_numpy(counts / (counts + HALF_TRUSTED))[:, None]
    return trust.sqrt() * vectors + NOISE * (1 - trust).sqrt() * torch.randn_like(vectors)


def _information(pairs: sparse.sparray) -> sparse.csr_array:
    tokens, neighbours, cells = pairs.sum(1), pairs.sum(0) ** CONTEXT_POWER, pairs.tocoo()
    ratios = cells.data * neighbours.sum() / (tokens[cells.row] * neighbours[cells.col])
    kept = ratios > 1
    return sparse.csr_array((np.log(ratios[kept]), (cells.row[kept], cells.col[kept])), pairs.shape)


def _factor(blocks: list[sparse.csr_array], width: int) -> Tensor:
    """U S of the blocks side by side, in a random basis, by subspace iteration.

    Singular vectors can flip or swap with rounding. Powers of the Gram matrix cannot, so all machines start alike.
    """
    x = torch.randn(blocks[0].shape[0], width)
    for power in (-1 / 2, -1 / 2, -1 / 2, -1 / 4):  # three times orthonormal, then from S squared to S
        x = torch.from_numpy(sum(block @ (block.T @ x.numpy()) for block in blocks)).double()
        values, basis = torch.linalg.eigh(x.T @ x)
        floor = 1e-9 * values[-1:] + 1e-30  # few tokens span fewer directions than `width`
        x = (x @ (basis * (values + floor) ** power @ basis.T)).float()
    return x
