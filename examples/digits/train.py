"""Trains the digit classifier, and writes it here with its labels and a held-out sample.

Needs the packages in requirements/full.txt, and takes about a minute on one core.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

HERE = Path(__file__).parent
LABELS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
FULL_INK = 16  # The data counts the inked pixels in each 4x4 block of a scan.
SAMPLE_DIGIT = 3
EPOCHS = 30
BATCH = 32


def convolution(inputs: int, outputs: int) -> list[Any]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]


def train(images: Any, digits: Any) -> Any:
    network = nn.Sequential(
        *convolution(1, 16),
        *convolution(16, 32),
        nn.MaxPool2d(2),
        *convolution(32, 32),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 2 * 2, len(LABELS)),
    )
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(images)).split(BATCH):
            scores = network(images[rows])
            loss = nn.functional.cross_entropy(scores, digits[rows], label_smoothing=0.05)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        schedule.step()
    return nn.Sequential(*network, nn.Softmax(dim=1)).eval()


def save_model(network: Any, example: Any, accuracy: str) -> None:
    program = torch.onnx.export(
        network,
        (example,),
        input_names=["image"],
        output_names=["probabilities"],
        dynamic_shapes=({0: "batch"},),
        opset_version=18,
        verbose=False,
    )
    model = program.model
    # The exporter's notes hold stack traces, with paths of the machine that ran it.
    for part in (model.graph, *model.graph):
        part.metadata_props.clear()
    model.doc_string = "Classifies 8x8 images of handwritten digits; 0 is paper and 1 is ink."
    model.metadata_props["held_out_accuracy"] = accuracy
    program.save(HERE / "model.onnx", external_data=False)


def save_sample(image: Any) -> None:
    pixels = np.rint(image.numpy()[0] * 255).astype(np.uint8)
    Image.fromarray(pixels).save(HERE / "sample.png")
    np.savetxt(HERE / "sample.txt", pixels, fmt="%3d")


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    data = load_digits()
    images = (data.images[:, np.newaxis] / FULL_INK).astype(np.float32)
    parts = train_test_split(
        images, data.target, test_size=0.2, stratify=data.target, random_state=0
    )
    train_images, held_out_images, train_digits, held_out_digits = map(torch.from_numpy, parts)

    network = train(train_images, train_digits).requires_grad_(False)
    right = int((network(held_out_images).argmax(dim=1) == held_out_digits).sum())
    accuracy = f"{right} of {len(held_out_digits)}"
    print(f"Held-out accuracy: {accuracy}")

    save_model(network, held_out_images[:2], accuracy)
    (HERE / "labels.txt").write_text("\n".join(LABELS) + "\n", encoding="utf-8")
    save_sample(held_out_images[held_out_digits == SAMPLE_DIGIT][0])

    saved = torch.from_numpy(np.loadtxt(HERE / "sample.txt", np.float32) / 255)
    print("Probabilities for the sample:", network(saved[None, None])[0].numpy().round(4))


if __name__ == "__main__":
    main()
