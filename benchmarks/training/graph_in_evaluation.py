import torch
from torch import nn

model = nn.Sequential(
    nn.Linear(256, 512), nn.Tanh(), nn.Linear(512, 512), nn.Tanh(), nn.Linear(512, 1)
).eval()
best = torch.zeros(())
for _ in range(1200):
    scores = model(torch.randn(32, 256))
    best = torch.maximum(best, scores.max())
print(float(best))
