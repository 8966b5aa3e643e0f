"""The samples of a training run, in an order that its seed alone decides."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tebench.core.arrays import Integers
from tebench.ntt.config import NTTConfig
from tebench.ntt.features import encode, hidden_columns, span_means
from tebench.ntt.masking import token_chances
from tebench.ntt.track.questions import Questions


class Samples(torch.utils.data.Dataset):
    """Each sample has its own question and mask, whichever process or resumed run reads it."""

    def __init__(
        self, config: NTTConfig, questions: Questions, which: Integers, tokens: Integers | None = None
    ) -> None:
        self.config, self.questions, self.which, self.tokens = config, questions, which, tokens

    @classmethod
    def shuffled(cls, config: NTTConfig, questions: Questions, count: int, seed: int) -> "Samples":
        """Passes over all the questions, each in a new order, until there are `count`."""
        random = np.random.default_rng(seed)
        passes = [
            random.permutation(len(questions)).astype(np.int32) for _ in range(0, count, len(questions))
        ]
        chances = token_chances(config.mask, config.token_levels)
        tokens = (
            None if config.mask == "last" else random.choice(len(chances), count, p=chances).astype(np.int32)
        )
        return cls(config, questions, np.concatenate(passes)[:count], tokens)

    def __len__(self) -> int:
        return len(self.which)

    def __getitems__(self, numbers: Sequence[int]) -> dict[str, Tensor]:
        """A whole batch at once."""
        which, history = self.which[numbers], self.config.history
        tokens = None if self.tokens is None else self.tokens[numbers]
        labels = self.questions.answers[which]
        if tokens is not None:
            labels = span_means(
                self.questions.delays(which, history), *hidden_columns(self.config, tokens, len(which))
            )
        inputs = encode(self.config, self.questions.batch(which, history), tokens)
        return inputs | {"labels": torch.tensor(labels, dtype=torch.float32)}
