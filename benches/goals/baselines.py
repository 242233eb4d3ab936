"""The built-in judge's baselines: ONNX Runtime for encoding, and scikit-learn for retraining.

Reads {"texts", "labels", "examples", "threads"} as JSON on stdin, and prints its timings as JSON.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"  # The ONNX export of the default encoder.


class Encoder:
    def __init__(self, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(256)

    def encode(self, texts: list[str], batch: int) -> NDArray[np.float32]:
        """Texts of like length go together, as in loupe."""
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch(texts)]
        order = sorted(range(len(texts)), key=lambda i: len(tokens[i]))
        vectors = np.zeros((len(texts), 384), np.float32)
        for start in range(0, len(order), batch):
            rows = order[start : start + batch]
            ids = np.array([tokens[i] + [0] * (len(tokens[rows[-1]]) - len(tokens[i])) for i in rows])
            mask = (ids > 0).astype(np.int64)
            states = self.session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
            vectors[rows] = (states * mask[..., None].astype(np.float32)).sum(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    given = json.load(sys.stdin)
    texts, labels, examples = given["texts"], given["labels"], given["examples"]
    encoder = Encoder(given["threads"])
    batch = min((8, 16, 32, 64), key=lambda size: seconds(partial(encoder.encode, texts[:1500], size)))
    started = time.perf_counter()
    vectors = encoder.encode(texts, batch)
    rate = len(texts) / (time.perf_counter() - started)

    def retrain() -> None:
        model = LogisticRegression(C=100, max_iter=1000).fit(vectors[:examples], labels[:examples])
        model.predict_proba(vectors[examples:])

    timings = {
        "rate": rate,
        "one": statistics.median(seconds(partial(encoder.encode, [text], 1)) for text in texts[:200]),
        "retrain": statistics.median(seconds(retrain) for _ in range(5)),
    }
    json.dump(timings, sys.stdout)


if __name__ == "__main__":
    main()
