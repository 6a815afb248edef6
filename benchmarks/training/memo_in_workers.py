import numpy as np
from torch.utils.data import DataLoader, Dataset


class Clips(Dataset):
    def __init__(self):
        self.decoded = {}

    def __len__(self):
        return 8000

    def __getitem__(self, index):
        if index not in self.decoded:
            self.decoded[index] = np.random.rand(4000)
        return self.decoded[index].mean()


for means in DataLoader(Clips(), batch_size=4, num_workers=2):
    means.sum()
