"""Which tokens or words to hide. The choice depends only on the evaluation seed and the document's text."""

import numpy as np
import xxhash
from numpy.typing import NDArray

from morphlm_evaluation.settings import ProtocolSettings


def choose_hidden(text: str, count: int, protocol: str, settings: ProtocolSettings) -> NDArray[np.int64]:
    """Rising indices of the rate's share of `count` items, rounded at random so that each is as likely as any other."""
    random = np.random.default_rng([settings.eval_seed, xxhash.xxh3_64_intdigest(f"{protocol}:{text}".encode())])
    wanted = int(settings.eval_mask_rate * count + random.random())
    return np.sort(random.permutation(count)[:wanted])
