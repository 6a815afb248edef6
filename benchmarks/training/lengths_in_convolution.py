import random

import torch
from torch import nn

model = nn.Sequential(nn.Conv1d(16, 32, 5), nn.ReLU(), nn.Conv1d(32, 8, 3))
random.seed(0)
with torch.inference_mode():
    for _ in range(400):
        audio = torch.randn(2, 16, random.randrange(200, 1200))
        model(audio).mean()
