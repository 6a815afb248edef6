import torch
from torch import nn

model = nn.Sequential(*[nn.Linear(64, 64) for _ in range(6)])
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
history = {"loss": []}
for _ in range(2500):
    inputs = torch.randn(16, 64)
    loss = (model(inputs) - inputs).pow(2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    history["loss"].append(loss)
print(torch.stack(history["loss"]).min())
