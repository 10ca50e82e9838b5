"""Writes reference.json: what sentence-transformers, on PyTorch, makes of a few texts.

It runs in an environment of its own, as GAM has neither: python write_reference.py
"""

import base64
import json
from pathlib import Path

import sentence_transformers
import transformers

TEXTS = [
    "My sister Zoe's dog is called Biscuit.",
    "Die Straßenbahn fährt heute nicht;\n\nich  nehme das Fahrrad.",
    "我昨天在上海买了一只猫。Вчера я купил собаку 🐕",
    "def total(rows):\n\treturn sum(r.price for r in rows)  # ERR_4012",
]
# The name for GAM, the reference's name, and the prefixes that the model's card asks for.
MODELS = [
    ("Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2", "", ""),
    ("multilingual", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "", ""),
    ("intfloat/e5-small-v2", "intfloat/e5-small-v2", "query: ", "passage: "),
    (*["ibm-granite/granite-embedding-107m-multilingual"] * 2, "", ""),
]
# Only its tokenizer, which works on bytes, is compared.
BYTE_LEVEL = "FacebookAI/roberta-base"


def packed(vectors):
    return base64.b64encode(vectors.astype("<f2").tobytes()).decode()


def reference(source, query_prefix, passage_prefix):
    model = sentence_transformers.SentenceTransformer(source).float()
    return {
        "query": packed(model.encode(query_prefix + TEXTS[0], normalize_embeddings=True)),
        "passages": packed(model.encode(TEXTS, prompt=passage_prefix, normalize_embeddings=True)),
    }


if __name__ == "__main__":
    written = {
        "made_by": f"sentence-transformers {sentence_transformers.__version__}",
        "texts": TEXTS,
        "byte_level_ids": transformers.AutoTokenizer.from_pretrained(BYTE_LEVEL)(TEXTS).input_ids,
        "models": {name: reference(*rest) for name, *rest in MODELS},
    }
    Path(__file__).with_name("reference.json").write_text(json.dumps(written) + "\n")
