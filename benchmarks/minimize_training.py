"""Train a small classifier with NumPy. One line of it leaks: benchmarks/minimize.py has to find which."""

import argparse
import json
import time

import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=3000)
parser.add_argument("--batch-size", type=int, default=128)
parser.add_argument("--learning-rate", type=float, default=0.05)
args = parser.parse_args()

FEATURES = 256
HIDDEN = 192
CLASSES = 10
rng = np.random.default_rng(0)


def make_data(count):
    centres = rng.normal(size=(CLASSES, FEATURES))
    labels = rng.integers(CLASSES, size=count)
    inputs = centres[labels] + rng.normal(scale=4, size=(count, FEATURES))
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    return inputs, labels


def softmax(logits):
    shifted = np.exp(logits - logits.max(axis=1, keepdims=True))
    return shifted / shifted.sum(axis=1, keepdims=True)


class Model:
    def __init__(self):
        self.first = rng.normal(scale=0.05, size=(FEATURES, HIDDEN))
        self.second = rng.normal(scale=0.05, size=(HIDDEN, CLASSES))

    def forward(self, inputs):
        hidden = np.maximum(inputs @ self.first, 0)
        return hidden, softmax(hidden @ self.second)

    def update(self, inputs, labels, rate):
        hidden, guesses = self.forward(inputs)
        loss = -np.log(guesses[np.arange(len(labels)), labels] + 1e-9).mean()
        error = (guesses - np.eye(CLASSES)[labels]) / len(labels)
        back = (error @ self.second.T) * (hidden > 0)
        self.second -= rate * hidden.T @ error
        self.first -= rate * inputs.T @ back
        return loss


def augment(inputs):
    noise = rng.normal(scale=0.1, size=inputs.shape)
    return inputs + noise


def accuracy(model, inputs, labels):
    _, guesses = model.forward(inputs)
    return float((guesses.argmax(axis=1) == labels).mean())


def schedule(step):
    if step < 100:
        return args.learning_rate * (step + 1) / 100
    return args.learning_rate * 0.999 ** (step - 100)


def main():
    inputs, labels = make_data(6000)
    train_x, train_y = inputs[:5000], labels[:5000]
    test_x, test_y = inputs[5000:], labels[5000:]
    model = Model()
    seen = []
    average = 0.0
    best = 0.0
    started = time.time()

    for step in range(args.steps):
        rows = rng.integers(len(train_x), size=args.batch_size)
        batch = augment(train_x[rows])
        rate = schedule(step)
        loss = model.update(batch, train_y[rows], rate)
        average = 0.99 * average + 0.01 * loss
        seen.append(rng.normal(size=(args.batch_size, FEATURES)))
        if not np.isfinite(loss):
            print("diverged at step", step)
            break
        if step % 500 == 0:
            score = accuracy(model, test_x, test_y)
            best = max(best, score)
            print(f"step {step}: loss {average:.3f}, accuracy {score:.3f}")

    summary = {"best": best, "seconds": time.time() - started}
    with open("summary.json", "w") as file:
        json.dump(summary, file)


if __name__ == "__main__":
    main()
