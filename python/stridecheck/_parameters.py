"""Finds a parameter that was meant to be one of an op's, under another name. It would never be varied."""

import difflib

OTHER_NAMES = {
    "axis": "dim dims dimension axes ax begin_norm_axis normalized_shape",
    "axes": "dim dims dimension dimensions axis ax",
    "eps": "epsilon e variance_epsilon norm_eps",
    "correction": "ddof unbiased",
    "weight": "w weights gamma g scale gain",
    "bias": "b beta shift offset",
    "alpha": "scale",
    "causal": "is_causal",
    "mask": "attn_mask attention_mask",
    "scale": "sm_scale softmax_scale",
    "smoothing": "label_smoothing",
    "group": "group_size block_size",
    "out": "output outputs dst dest result",
}


def meant_by(parameter: str, unnamed: list[str]) -> str | None:
    """Which of the op's names that the function does not use this stands for, if any."""
    word = parameter.lower().strip("_")
    known = [name for name in unnamed if word in OTHER_NAMES.get(name, "").split() or name in word.split("_")]
    return next(iter(known or difflib.get_close_matches(word, unnamed, cutoff=0.8)), None)
