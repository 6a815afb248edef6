import torch
from torch import nn

model = nn.Conv2d(8, 16, 3)
with torch.no_grad():
    for step in range(900):
        model(torch.ones(2, 8, 12 + step % 30, 12 + step // 30))
