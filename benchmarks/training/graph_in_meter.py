import torch
from torch import nn


class Meter:
    def __init__(self):
        self.total, self.count = 0.0, 0

    def update(self, value, size):
        self.total += value * size
        self.count += size


def train(model, optimizer, meter):
    for _ in range(2500):
        inputs = torch.randn(32, 256)
        loss = nn.functional.mse_loss(model(inputs), inputs)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        meter.update(loss, len(inputs))


model = nn.Sequential(nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 256))
meter = Meter()
train(model, torch.optim.SGD(model.parameters(), lr=0.01), meter)
print(f"mean loss {meter.total / meter.count:.3f}")
