from torch.utils.data import DataLoader, Dataset


class Captions(Dataset):
    def __init__(self, records):
        self.records = records

    def __len__(self):
        return len(self.records)

    def __getitem__(self, index):
        record = self.records[index]
        return len(record["words"]) + record["id"]


records = [{"id": number, "words": [f"w{number}-{place}" for place in range(6)]} for number in range(150_000)]
for sizes in DataLoader(Captions(records), batch_size=64, num_workers=2):
    sizes.sum()
