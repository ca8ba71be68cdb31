"""skipflow_tensor in PyTorch, to time against."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.nn.utils import rnn

from skipflow_tf.models.network.fit import Task
from skipflow_tf.settings.config import Config


class SkipFlow(nn.Module):
    def __init__(self, config: Config, task: Task, packed: bool) -> None:
        super().__init__()
        self.config, self.packed = config, packed
        self.max_length = max(map(len, task.train.tokens))
        self.first = torch.arange(config.start, self.max_length, config.delta)
        self.second = (self.first + config.delta) % self.max_length
        units, slices = config.units, config.slices
        self.embedding = nn.Embedding.from_pretrained(torch.tensor(task.embeddings), freeze=False)
        self.lstm = nn.LSTM(config.embedding_dim, units, batch_first=True)
        self.m = nn.Linear(units, slices * units, bias=False)  # Much faster than nn.Bilinear.
        self.v, self.u = nn.Linear(2 * units, slices), nn.Linear(slices, 1, bias=False)
        self.hidden = nn.Linear(units + len(self.first), config.hidden_units)
        self.score = nn.Linear(config.hidden_units, 1)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        real, dropout = tokens > 0, nn.functional.dropout
        kept_words = dropout(torch.ones(*tokens.shape, 1), self.config.word_dropout)
        x = dropout(self.embedding(tokens), self.config.embedding_dropout) * kept_words
        if self.packed:
            packed = rnn.pack_padded_sequence(x, real.sum(1), True, enforce_sorted=False)
            states = rnn.pad_packed_sequence(self.lstm(packed)[0], True)[0]
        else:
            states = self.lstm(x)[0] * real[..., None]

        def at(positions: torch.Tensor) -> torch.Tensor:
            width = states.shape[1]
            return states[:, positions.clamp(max=width - 1)] * (positions < width)[:, None]

        a, b = at(torch.cat([self.first, self.second])).chunk(2, dim=1)
        bilinear = (self.m(a).unflatten(2, (self.config.slices, -1)) * b[:, :, None]).sum(3)
        coherence = self.u((bilinear + self.v(torch.cat([a, b], 2))).tanh()).sigmoid()[..., 0]
        mean = dropout(states.sum(1) / self.max_length, self.config.pooled_dropout)
        return self.score(self.hidden(torch.cat([mean, coherence], 1)).relu()).sigmoid()[:, 0]


def training_step(
    config: Config, task: Task, packed: bool, threads: int
) -> Callable[[np.ndarray, np.ndarray], float]:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # As TensorFlow does. Denormal gradients are slow.
    model = SkipFlow(config, task, packed)
    optimizer = torch.optim.Adam(model.parameters(), config.learning_rate)

    def step(tokens: np.ndarray, targets: np.ndarray) -> float:
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(torch.from_numpy(tokens)), torch.from_numpy(targets))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), config.clip_norm)
        optimizer.step()
        return loss.item()

    return step
