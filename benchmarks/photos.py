"""A pretrained backbone on a few photos: its features against PyTorch's, and its accuracy on CIFAR-10.

    python benchmarks/photos.py features hf://timm/resnet18.a1_in1k hf://timm/resnet50.a1_in1k
    python benchmarks/photos.py accuracy runs/photos

The first needs torch and transformers, whose ResNet is given the same weights. The second needs CIFAR-10 in
VDB_DATA_DIR. It trains on a folder of the first 50 images of each class, and predicts the 10,000 test images.
"""

import re
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from processes import cost_of_command

import vdb_tf

NETWORK, EACH = "hf://timm/resnet18.a1_in1k", 50
RENAMED = {  # From timm's names to those of transformers
    r"^conv1": "embedder.embedder.convolution",
    r"^bn1": "embedder.embedder.normalization",
    r"^layer(\d)": lambda match: f"encoder.stages.{int(match[1]) - 1}.layers",
    r"conv(\d)": lambda match: f"layer.{int(match[1]) - 1}.convolution",
    r"bn(\d)": lambda match: f"layer.{int(match[1]) - 1}.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
}


def features(*networks):
    import huggingface_hub
    import safetensors.torch
    import torch
    import transformers

    from vdb_tf.model.pretrained import Pretrained

    images = np.random.default_rng(0).integers(256, size=(2, 20, 17, 3)).repeat(8, axis=1).repeat(8, axis=2)
    scaled = torch.tensor((images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(0, 3, 1, 2)
    for network in networks:
        file = huggingface_hub.hf_hub_download(network.removeprefix("hf://"), "model.safetensors")
        weights = {key: value for key, value in safetensors.torch.load_file(file).items() if not key.startswith("fc.")}
        for pattern, name in RENAMED.items():
            weights = {re.sub(pattern, name, key): value for key, value in weights.items()}
        small = {"layer_type": "basic", "depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512]}
        model = transformers.ResNetModel(transformers.ResNetConfig(**small if "resnet18" in network else {})).eval()
        model.load_state_dict(weights)
        theirs = model(scaled).pooler_output.detach().flatten(1).numpy()
        ours = Pretrained(network).backbone(images.shape[1:])(np.float32(images)).numpy()
        print(f"{network}: features differ by at most {np.abs(ours - theirs).max() / theirs.max():.1e} of the largest")


def accuracy(folder):
    cifar, photos, run = vdb_tf.data.load("cifar10"), Path(folder) / "photos", Path(folder) / "run"
    for label, name in enumerate(cifar.class_names):
        (photos / name).mkdir(parents=True)
        for row in np.flatnonzero(cifar.train.labels == label)[:EACH]:
            Image.fromarray(cifar.train.images[row]).save(photos / name / f"{row}.png")
    cost = cost_of_command("train", dataset=photos, network=NETWORK, freeze_backbone=True, checkpoint_dir=run)
    print(f"Training took {cost.cpu_seconds:.0f} CPU seconds.", flush=True)
    answers = vdb_tf.predict(run, "cifar10", coverage=0.9)
    truth = np.array(cifar.class_names)[cifar.test.labels]
    covered = np.mean([name in classes for name, classes in zip(truth, answers["classes"], strict=True)])
    print(f"Accuracy {np.mean(answers['class_name'] == truth):.2%} on {len(truth):,} test images.")
    print(f"Sets at 0.9 cover {covered:.2%}, with {answers['classes'].map(len).mean():.2f} classes.")


if __name__ == "__main__":
    {"features": features, "accuracy": accuracy}[sys.argv[1]](*sys.argv[2:])
