"""Checks the models' code on a GPU, and times it beside sentence-transformers' CrossEncoder.

python scripts/gpu_check.py

It needs a clone, torch and transformers: no Spark, no network and no weights. The networks have the
shipped models' architectures with seeded random weights, and run through the code that a job uses.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

sys.path.insert(0, str(Path(__file__).parents[1]))

from kpa_spark.errors import InputError
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import WEIGHTS_FILE, ModelFolder, open_model, write_spec
from kpa_spark.models.runtime.batching import Batch
from kpa_spark.models.runtime.device import Device, choose_device

Pairs = tuple[list[str], list[str]]

_SPECIAL = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
_WORDS = [f"w{number}" for number in range(5000)]
_COMPARED, _THEIR_BATCH = 32, 256
# Random weights give logits of no particular scale, so a gap is measured against their spread.
_LARGEST_GAP, _LEAST_COSINE = 0.25, 0.999


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", default="0", help="its index, or none to try this script on a CPU")
    parser.add_argument("--pairs", type=int, default=20_000, help="how many are timed")
    arguments = parser.parse_args()
    on_gpu = arguments.gpu != "none"
    device = choose_device(arguments.gpu if on_gpu else None, "half")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"{torch.cuda.get_device_name(device.name) if on_gpu else 'CPU'}, {device.dtype}")

    with tempfile.TemporaryDirectory() as scratch:
        roberta, minilm = _random_models(Path(scratch))
        scorer, few, many = CrossEncoder.load(roberta, device), _pairs(_COMPARED), arguments.pairs
        exact = CrossEncoder.load(roberta, Device()).score(*few)
        gap = _gap(scorer.score(*few), exact)
        ours, theirs = (Encoder.load(minilm, where).embed(few[0]) for where in (device, Device()))
        cosine = (ours * theirs).sum(axis=1).min()
        print(f"against the CPU in fp32: logit gap {gap:.3f} spreads, least cosine {cosine:.5f}")

        crowd = _pairs(4096) if on_gpu else few
        expected = scorer.score(*crowd)
        retried, failures = _with_little_memory(scorer, crowd)
        retry_gap = _gap(retried, expected)
        print(f"out of memory {failures} times, and then a logit gap of {retry_gap:.3f} spreads")

        print(f"kpa-spark: {_rate(scorer.score, many):,.0f} pairs a second")
        name, score = _reference(roberta.base, device)
        print(f"{name}: {_rate(score, many):,.0f} pairs a second")
    passed = max(gap, retry_gap) <= _LARGEST_GAP and cosine >= _LEAST_COSINE and failures > 0
    print("The check passed." if passed else "The check FAILED.")
    return 0 if passed else 1


def _random_models(scratch: Path) -> tuple[ModelFolder, ModelFolder]:
    """Our RoBERTa and MiniLM-L6, saved as a base and a model folder that changes nothing in it."""
    torch.manual_seed(0)
    shared = {"vocab_size": len(_SPECIAL) + len(_WORDS), "pad_token_id": 1}
    roberta = transformers.RobertaConfig(
        num_hidden_layers=6, max_position_embeddings=514, type_vocab_size=1, num_labels=1, **shared
    )
    minilm = transformers.BertConfig(
        hidden_size=384, num_hidden_layers=6, intermediate_size=1536, **shared
    )
    return (
        _saved(transformers.RobertaForSequenceClassification(roberta), "cross-encoder", scratch),
        _saved(transformers.BertModel(minilm), "encoder", scratch),
    )


def _saved(network: Any, kind: str, scratch: Path) -> ModelFolder:
    base, folder = scratch / f"{kind}-base", scratch / kind
    network.save_pretrained(base)
    vocabulary = {word: number for number, word in enumerate([*_SPECIAL.values(), *_WORDS])}
    words = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, **_SPECIAL).save_pretrained(base)
    folder.mkdir()
    save_file({}, folder / WEIGHTS_FILE)
    write_spec(folder, {"kind": kind, "base": str(base)})
    return open_model(str(folder))


def _pairs(count: int) -> Pairs:
    """As long as sentences and key points with their topics are."""
    rng = random.Random(0)
    first, second = (
        [" ".join(rng.choices(_WORDS, k=rng.randint(*lengths))) for _ in range(count)]
        for lengths in ((5, 40), (10, 22))
    )
    return first, second


def _gap(logits: np.ndarray, exact: np.ndarray) -> float:
    return float(np.abs(logits - exact).mean() / exact.std())


def _with_little_memory(scorer: CrossEncoder, pairs: Pairs) -> tuple[np.ndarray, int]:
    """The logits, and how often memory ran out. A CPU has no limit to set, so there it is acted."""
    forward, name, failures = scorer.forward, scorer.device.name, 0

    def counted(batch: Batch) -> torch.Tensor:
        nonlocal failures
        try:
            if name == "cpu" and batch["input_ids"].numel() > scorer.device.token_budget // 4:
                raise torch.OutOfMemoryError
            return forward(batch)
        except torch.OutOfMemoryError:
            failures += 1
            raise

    if name != "cpu":
        torch.cuda.empty_cache()
        room = torch.cuda.memory_reserved(name) + 96 * 2**20
        total = torch.cuda.get_device_properties(name).total_memory
        torch.cuda.set_per_process_memory_fraction(room / total, name)
    with patch.object(scorer, "forward", counted):
        logits = scorer.score(*pairs)
    if name != "cpu":
        torch.cuda.set_per_process_memory_fraction(1.0, name)
    return logits, failures


def _reference(base: str, device: Device) -> tuple[str, Callable[..., object]]:
    """sentence-transformers where it is installed, and else the loop that it runs."""
    try:
        from sentence_transformers import CrossEncoder as Theirs
    except ImportError:
        return "Padded batches, for want of sentence-transformers", _padded(base, device)
    theirs = Theirs(base, device=device.name, model_kwargs={"dtype": device.dtype})
    return "CrossEncoder", lambda *texts: theirs.predict(
        list(zip(*texts, strict=True)), batch_size=_THEIR_BATCH
    )


def _padded(base: str, device: Device) -> Callable[..., object]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    model = model.to(device.name, device.dtype).eval()

    @torch.inference_mode()
    def score(first: list[str], second: list[str]) -> None:
        for at in range(0, len(first), _THEIR_BATCH):
            rows = slice(at, at + _THEIR_BATCH)
            batch = tokenizer(first[rows], second[rows], padding=True, return_tensors="pt")
            model(**batch.to(device.name)).logits.cpu()

    return score


def _rate(score: Callable[..., object], count: int) -> float:
    pairs = _pairs(count)
    score(*(texts[: count // 10 + 1] for texts in pairs))
    started = time.perf_counter()
    score(*pairs)
    return count / (time.perf_counter() - started)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"error: {error}")
