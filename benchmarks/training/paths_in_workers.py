from torch.utils.data import DataLoader, Dataset


class Photos(Dataset):
    def __init__(self):
        self.paths = [f"photos/{number:0400d}.jpg" for number in range(200_000)]

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return len(self.paths[index])


for lengths in DataLoader(Photos(), batch_size=100, num_workers=2):
    lengths.sum()
