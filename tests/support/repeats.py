"""A pytest plugin that chooses which tests are worth repeating on PostgreSQL.

A run on SQLite notes each test's SQL. `--repeats` then leaves out a test only if it makes many
queries, and the tests that are kept make every one of its statements too.
"""

import re
import threading
import zlib
from functools import cache

import pytest
from django.db import connection
from django.db.backends.utils import CursorWrapper

CACHE_KEY = "soulsite/statements"
# A test with fewer is cheap, and is often about a value that one database might refuse.
MANY_QUERIES = 50
# A test with more is about locks, even if its statements are the usual ones.
FEW_THREADS = 4
# Setting a test up takes about as long as this many.
SET_UP_QUERIES = 200

_noted = {}


@cache
def shape(sql):
    """Without what varies from one call to the next: savepoints' names, and lists' lengths."""
    sql = re.sub(r'"s\d+_x\d+"|\b\d+\b|%s', "?", sql)
    return re.sub(r"(\?|\(\?\))(, \1)+", r"\1", re.sub(r"\?(, \?)+", "?", sql))


def worth_repeating(noted):
    chosen = {
        name
        for name, test in noted.items()
        if test["queries"] < MANY_QUERIES or test["threads"] > FEW_THREADS
    }
    unseen = {one for test in noted.values() for one in test["statements"]}
    unseen.difference_update(*(noted[name]["statements"] for name in chosen))

    def new_for_its_cost(name):
        test = noted[name]
        return len(unseen.intersection(test["statements"])) / (test["queries"] + SET_UP_QUERIES)

    while unseen:
        chosen.add(best := max(sorted(noted.keys() - chosen), key=new_for_its_cost))
        unseen.difference_update(noted[best]["statements"])
    return chosen


def _name(nodeid):
    return re.sub(r"@[\w-]+$", "", nodeid)  # Without the group that xdist adds.


def pytest_addoption(parser):
    parser.addoption("--repeats", action="store_true", help="only what needs a second database")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    made, threads, execute = [], set(), CursorWrapper._execute_with_wrappers

    def noting(cursor, sql, *args, **options):
        made.append(sql)
        threads.add(threading.get_ident())
        return execute(cursor, sql, *args, **options)

    if connection.vendor != "sqlite" or item.get_closest_marker("servers"):
        return (yield)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CursorWrapper, "_execute_with_wrappers", noting)
        result = yield
    statements = list({zlib.crc32(shape(sql).encode()) for sql in set(made)})
    test = {"queries": len(made), "threads": len(threads), "statements": statements}
    item.user_properties.append((CACHE_KEY, test))
    return result


def pytest_runtest_logreport(report):
    if test := dict(report.user_properties).get(CACHE_KEY):
        _noted[_name(report.nodeid)] = test


def pytest_sessionfinish(session):
    if _noted and not hasattr(session.config, "workerinput"):
        session.config.cache.set(CACHE_KEY, _noted)


def pytest_collection_modifyitems(config, items):
    """A test that the last run on SQLite did not see is kept."""
    if config.getoption("repeats"):
        noted = config.cache.get(CACHE_KEY, {})
        needless = noted.keys() - worth_repeating(noted)
        items[:] = [
            item
            for item in items
            if item.get_closest_marker("suite_database") and _name(item.nodeid) not in needless
        ]
