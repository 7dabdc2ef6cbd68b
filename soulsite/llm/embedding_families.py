"""What well-known embedding models were trained with, and their ONNX files do not say."""

import re
from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True)
class Family:
    query_prefix: str = ""
    passage_prefix: str = ""
    pooling: str = ""


_SEARCH = "Represent this sentence for searching relevant passages: "
_FAMILIES = {
    r"\be5-(small|base|large)(?!-instruct)": Family("query: ", "passage: "),
    r"nomic-embed-text": Family("search_query: ", "search_document: "),
    r"embeddinggemma": Family("task: search result | query: ", "title: none | text: "),
    r"arctic-embed(2|-\w-v2)": Family("query: ", pooling="CLS"),
    r"arctic-embed|mxbai-embed-large|\bbge-\w+-en": Family(_SEARCH, pooling="CLS"),
    r"\bbge-(m3|small|base|large)": Family(pooling="CLS"),
    r"qwen3-embedding": Family(pooling="LAST_TOKEN"),
}


def family_of(name: str) -> Family:
    last = PurePath(name).name.lower()
    return next((one for sign, one in _FAMILIES.items() if re.search(sign, last)), Family())
