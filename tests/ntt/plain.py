"""The published architecture in plain PyTorch, as the measure of both correctness and speed."""

import torch
from torch import nn


class PlainNTT(nn.Module):
    def __init__(self, features=4, size=120, layers=6, heads=8, feed_forward=2048, dropout=0.2):
        super().__init__()
        self.embedding = nn.Sequential(nn.Linear(features, size), nn.LayerNorm(size))
        self.first = nn.Sequential(nn.Linear(32 * size, size), nn.LayerNorm(size))
        self.second = nn.Sequential(nn.Linear(16 * size, size), nn.LayerNorm(size))
        layer = nn.TransformerEncoderLayer(size, heads, feed_forward, dropout, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        norm = nn.LayerNorm(size)
        self.decoder = nn.Sequential(
            *(norm, nn.Tanh(), nn.Linear(size, 480), nn.LayerNorm(480), nn.GELU(), nn.Linear(480, size)),
            *(norm, nn.Linear(size, 384), nn.ReLU(), nn.Linear(384, 1)),
        )

    def forward(self, packets):
        embedded = self.embedding(packets)
        groups = self.first(embedded[:, :-32].reshape(len(packets), 31, -1))
        oldest = self.second(groups[:, :16].reshape(len(packets), 1, -1))
        tokens = torch.cat([oldest, groups[:, 16:], embedded[:, -32:]], dim=1)
        return self.decoder(self.encoder(tokens)[:, -1])[:, 0]

    @torch.no_grad()
    def copy_weights(self, model):
        """Both list their parameters in the same order."""
        for own, theirs in zip(self.parameters(), model.parameters(), strict=True):
            own.copy_(theirs)
        return self
