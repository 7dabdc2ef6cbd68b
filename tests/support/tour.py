"""Finds the pages of a running site by following its links."""

import re
from urllib.parse import urlsplit


def pages(page, start):
    """Opens one page of each kind, and gives its address with the numbers taken out."""
    waiting, seen = [start], set()
    while waiting:
        url = waiting.pop(0)
        if (kind := re.sub(r"\d+", "N", urlsplit(url).path)) in seen:
            continue
        seen.add(kind)
        assert page.goto(url).ok, url
        links = page.eval_on_selector_all(
            "a[href]:not([download], svg *)", "all => all.map(a => a.href)"
        )
        waiting += [link for link in links if link.startswith(start)]
        yield kind
