"""Markdown as HTML that runs no script and loads nothing, whoever wrote it."""

import re
from xml.etree.ElementTree import Element

import nh3
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown import Markdown
from markdown.treeprocessors import Treeprocessor

# The parser is slow on long runs of unmatched brackets, so longer text is shown as it is.
MAX_RENDERED_CHARS = 60_000
MAX_BRACKETS = 2_000

_FRONT_MATTER = re.compile(r"---\n[\w-]+:.*?\n---$", re.DOTALL | re.MULTILINE)
_TAGS = {
    *("h1", "h2", "h3", "h4", "h5", "h6", "p", "br", "hr", "blockquote", "pre", "code"),
    *("ul", "ol", "li", "em", "strong", "a", "table", "thead", "tbody", "tr", "th", "td"),
}


class _ImagesAsWords(Treeprocessor):
    def run(self, root: Element) -> None:
        for image in root.iter("img"):
            image.tag, image.text = "em", f"[image: {image.get('alt') or image.get('src')}]"
            image.attrib.clear()


def render(text: str) -> SafeString:
    as_it_is = format_html("<pre>{}</pre>", text)
    if len(text) > MAX_RENDERED_CHARS or text.count("[") + text.count("`") > MAX_BRACKETS:
        return as_it_is
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    parser = Markdown(extensions=["fenced_code", "tables", "sane_lists"])
    # HTML in the source is shown as text: a model reads it, so the person reviewing must too.
    parser.preprocessors.deregister("html_block")
    parser.inlinePatterns.deregister("html")
    parser.treeprocessors.register(_ImagesAsWords(parser), "images_as_words", 5)
    try:
        html = parser.convert(text[len(front) :])
    except RecursionError:
        return as_it_is
    return mark_safe(
        nh3.clean(
            f"<pre>{escape(front)}</pre>{html}" if front else html,
            tags=_TAGS,
            attributes={"a": {"href"}, "ol": {"start"}},
            url_schemes={"http", "https", "mailto"},
        )
    )
