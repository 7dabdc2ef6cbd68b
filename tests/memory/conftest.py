from datetime import UTC, datetime

import pytest

from soulsite.core.models import Agent
from tests.support.pipeline import Talk

START = datetime(2026, 5, 1, 10, tzinfo=UTC)


@pytest.fixture
def talk(transactional_db, api, time_machine):
    time_machine.move_to(START, tick=False)
    Agent.objects.update(created_at=START)
    return Talk(api, time_machine)
