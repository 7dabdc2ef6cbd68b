"""A server that cuts a prompt to its window, and answers all the same."""

import pytest

from memory.models import Memory
from tests.support.factories import cell, command
from tests.support.model_server import paraphrase, says

pytestmark = pytest.mark.django_db(transaction=True)

LONG = f"First comes saffron. {'Something unremarkable happens. ' * 160}Last comes Perpetua."


def ollama(window, kept, chars_per_token=4):
    def script(request):
        tokens = int(len(request.prompt) / chars_per_token)
        reply = paraphrase(request) if tokens <= window else says('{"memories": []}')
        usage = {"prompt_tokens": tokens if tokens <= window else kept, "completion_tokens": 9}
        reply.body |= {"usage": usage, "system_fingerprint": "fp_ollama"}
        return reply

    return script


@pytest.mark.parametrize("script", [ollama(2048, 2048, 3.5), ollama(3000, 1502, 2.2)])
def test_a_cell_that_ollama_cuts_is_sent_again_in_pieces_that_fit(agent, model, script):
    cell(agent, LONG)
    model.script = script
    job = command("redistil")
    assert (job["counters"]["rewritten"], "context length" in job["status"]) == (1, True)


def test_a_cell_that_cannot_be_made_to_fit_fails_and_is_not_stamped(agent, model):
    cell(agent, LONG)
    model.script = ollama(512, 512)
    assert command("redistil")["counters"]["failed"] == 1
    assert not Memory.objects.filter(distilled_at__isnull=False).exists()


def test_a_thrifty_tokenizer_is_not_taken_for_a_cut(agent, model):
    cell(agent, LONG)
    model.script = ollama(4096, 2050, 5.2)
    job = command("redistil")
    assert (job["counters"]["rewritten"], "context length" in job["status"]) == (1, False)
