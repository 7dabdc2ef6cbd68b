import time

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from memory.recall import embedding
from soulsite.core.errors import Refusal
from soulsite.jobs.foreground import run_here
from soulsite.llm.embeddings import Embedder
from soulsite.llm.endpoint import Endpoint
from tests.support.model_server import Reply, error

TOO_LARGE = error(500, "input is too large to process. increase the physical batch size")


def vectors(request):
    rows = [[1.0 * ("bees" in text), 1.0 * ("bees" not in text)] for text in request.body["input"]]
    return Reply({"data": [{"embedding": row} for row in rows]})


def embed(server, texts, name="scripted", **options):
    return Embedder(name, Endpoint(server.url, name)).embed(texts, 30, **options).round(2).tolist()


def test_a_text_that_is_too_long_for_the_server_is_embedded_in_halves(model_server):
    model_server.script = lambda r: (
        TOO_LARGE if max(map(len, r.body["input"])) > 600 else vectors(r)
    )
    short, long = embed(model_server, ["bees", "bees " + "x" * 900])
    assert (short, long) == ([1, 0], pytest.approx([0.71, 0.71]))


def test_a_text_that_the_server_never_takes_does_not_stop_the_others(model_server):
    model_server.script = lambda r: error(400, "NaN") if "odd" in r.body["input"] else vectors(r)
    assert embed(model_server, ["odd", "bees"]) == [[0, 1], [1, 0]]


def test_a_server_that_takes_no_text_is_a_failure(model_server):
    model_server.always(error(400, "This model makes no embeddings"))
    with pytest.raises(Refusal, match="makes no embeddings"):
        embed(model_server, ["odd", "bees"])


@pytest.mark.django_db(transaction=True)
def test_indexing_waits_as_long_as_the_server_asks(agent, api, model_server, monkeypatch):
    api("memories", {"memories": [{"text": "Tamsin keeps bees."}]})
    monkeypatch.setenv("SOUL_EMBEDDING_BASE_URL", model_server.url)
    monkeypatch.setenv("SOUL_EMBEDDING_MODEL", "scripted")
    times = []

    def script(request):
        times.append(time.monotonic())
        return vectors(request) if times[1:] else error(429, "Slow", {"Retry-After": "1"})

    model_server.script = script
    assert run_here(lambda: embedding.start(agent)).state == "done"
    assert times[1] - times[0] >= 1


def test_an_e5_model_is_told_which_text_is_the_query(model_server):
    model_server.script = vectors
    embed(model_server, ["bees"], "intfloat/e5-small-v2")
    embed(model_server, ["bees"], "intfloat/e5-small-v2", are_queries=True)
    assert [r.body["input"] for r in model_server.requests] == [["passage: bees"], ["query: bees"]]


def proto(*fields):
    """A protobuf message of (number, value) pairs. The `onnx` package is too large for one test."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


@pytest.fixture
def folder(tmp_path):
    """An ONNX model whose vector for each token is its id and its position."""

    def node(kind, inputs, output, name, value):
        attribute = proto(
            (1, name), *([(8, 2), (20, 7)] if value is None else [(3, value), (20, 2)])
        )
        return 1, proto(*((1, one) for one in inputs), (2, output), (4, kind), (5, attribute))

    def tensor(name, kind):
        return proto((1, name), (2, proto((1, proto((1, kind))))))

    graph = proto(
        node(b"Unsqueeze", [b"input_ids"], b"a", b"axes", None),
        node(b"Unsqueeze", [b"position_ids"], b"b", b"axes", None),
        node(b"Concat", [b"a", b"b"], b"c", b"axis", 2),
        node(b"Cast", [b"c"], b"out", b"to", 1),
        (11, tensor(b"input_ids", 7)),
        (11, tensor(b"position_ids", 7)),
        (12, tensor(b"out", 1)),
    )
    (folder := tmp_path / "model").mkdir()
    (folder / "model.onnx").write_bytes(proto((1, 7), (7, graph), (8, proto((2, 11)))))
    tokenizer = Tokenizer(models.WordLevel({"[PAD]": 0, "bees": 1}, "[PAD]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def test_a_model_that_takes_positions_is_given_them(folder):
    (vector,) = Embedder(str(folder)).embed(["bees bees bees"], 0)
    assert vector.tolist() == pytest.approx([0.5**0.5] * 2)


def test_a_folders_pooling_is_followed_and_its_old_vectors_are_not_used(folder):
    before = (embedder := Embedder(str(folder))).key
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert embedder.embed(["bees bees bees"], 0).tolist() == [[1, 0]]
    assert embedder.key != before
