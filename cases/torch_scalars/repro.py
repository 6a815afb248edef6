"""Turn a list of NumPy numbers into a tensor, as a data loader does with labels. Nothing is kept."""

import os
import sys
import time

import numpy as np
import torch

BATCHES = int(os.environ.get("BATCHES", "1500"))

labels = np.linspace(0, 1, 1000, dtype=np.float32)
batch = labels.tolist() if "--python-floats" in sys.argv else list(labels)
dtype = torch.float32 if "--name-dtype" in sys.argv else None

for _ in range(BATCHES):  # reprokit: step
    torch.tensor(batch, dtype=dtype)
    time.sleep(0.002)  # in place of training
