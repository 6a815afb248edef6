import torch
from torch.utils.data import DataLoader, IterableDataset

NOISE = []


def augment(image):
    noise = torch.randn(3, 48, 48)
    NOISE.append(noise)
    return image + noise


class Stream(IterableDataset):
    def __iter__(self):
        return (augment(torch.zeros(3, 48, 48)).mean() for _ in range(6000))


for means in DataLoader(Stream(), batch_size=8, num_workers=1):
    means.sum()
