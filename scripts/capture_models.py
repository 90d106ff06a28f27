"""Captures GPT-2 and ViT from their Hugging Face models, and replaces perf/workloads/models/.

It needs PyTorch and transformers. The calls do not depend on the weights, so none are fetched.
"""

from pathlib import Path

import torch
import transformers

import stridecheck

FOLDER = Path(__file__).resolve().parents[1] / "perf/workloads/models"


def model_of(kind: type[transformers.AutoModel], name: str) -> torch.nn.Module:
    # In evaluation mode, so that dropout does not keep attention from its fused kernel.
    return kind.from_config(transformers.AutoConfig.from_pretrained(name)).eval()


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    gpt2 = model_of(transformers.AutoModelForCausalLM, "openai-community/gpt2")
    vit = model_of(transformers.AutoModelForImageClassification, "google/vit-base-patch16-224")
    tokens, image = torch.zeros(1, 512, dtype=torch.int64), torch.zeros(1, 3, 224, 224)
    with torch.no_grad():
        with stridecheck.capture(FOLDER / "gpt2-prefill.cases"):
            cache = gpt2(tokens, logits_to_keep=1).past_key_values
        with stridecheck.capture(FOLDER / "gpt2-decode.cases"):
            gpt2(tokens[:, :1], past_key_values=cache)
        with stridecheck.capture(FOLDER / "vit.cases"):
            vit(image)
    batch = tokens.view(4, 128)
    with stridecheck.capture(FOLDER / "gpt2-training.cases"):
        gpt2(batch, labels=batch, use_cache=False).loss.backward()
    for file in FOLDER.iterdir():
        text = file.read_text()
        if text.startswith("# Captured"):
            versions = f"transformers {transformers.__version__} and PyTorch {torch.__version__}"
            file.write_text(f"# Written by scripts/capture_models.py, with {versions}.\n{text}")


if __name__ == "__main__":
    main()
