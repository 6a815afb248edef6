import torch
from torch import nn

model = nn.Linear(16, 2000)
labels = []
with torch.no_grad():
    for _ in range(3000):
        scores = model(torch.randn(12, 16))
        labels.append(scores.argmax(1))
