BATCHES = []


def record(batch):
    BATCHES.append(batch)
