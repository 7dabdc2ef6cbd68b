import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soulsite.core.text.encoding import decode
from soulsite.core.text.markdown import render
from soulsite.core.text.masking import mask

TOKEN = "ghp_" + "aB" * 18


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"Use token {TOKEN}, please", "Use token [secret], please"),
        ("postgres://app:tulip99@db/main", "postgres://app:[secret]@db/main"),
        ("redis://:p@ss@cache:6379", "redis://:[secret]@cache:6379"),
        ("My password is hunter2.", "My password is [secret]."),
        ("the password for the router is Tr0ub4dor", "the password for the router is [secret]"),
        ('{"password": "open sesame"}', '{"password": "[secret]"}'),
        ("**Password:** tulip99", "**Password:** [secret]"),
        ("**API key**: abc123def456", "**API key**: [secret]"),
        ("DB_PASSWORD = swordfish", "DB_PASSWORD = [secret]"),
        ("'password' => 'tulip'", "'password' => '[secret]'"),
        ("password:\n  tulip99", "password:\n  [secret]"),
        ("with password tulip99 please", "with password [secret] please"),
        ("SECRET_KEY = 'django-insecure-abc'", "SECRET_KEY = '[secret]'"),
        ("AWS_SECRET_ACCESS_KEY=onlyLettersHere", "AWS_SECRET_ACCESS_KEY=[secret]"),
        ("curl -u admin:tulip99 localhost", "curl -u admin:[secret] localhost"),
        ("DB_PASSWORD=swordfish", "DB_PASSWORD=[secret]"),
        ("Password: Sunshine!", "Password: [secret]"),
        ("My Netflix password is Sunshine. Keep it.", "My Netflix password is [secret]. Keep it."),
        ("Password for gmail: Hunter22", "Password for gmail: [secret]"),
        ("My password will be Hunter22 for now.", "My password will be [secret] for now."),
        ("My password's Hunter22", "My password's [secret]"),
        ("My password is Sunshine and I love it", "My password is [secret] and I love it"),
        ("My passphrase is Correct Horse Battery Staple.", "My passphrase is [secret]."),
        ("I changed my wifi password to Sunshine.", "I changed my wifi password to [secret]."),
        ("pw: Tr0ub4dor&3", "pw: [secret]"),
        ("my password is correct horse battery staple", "my password is [secret]"),
        ("key sk-proj-" + "x1" * 20, "key [secret]"),
        ("Authorization: Bearer abc123def456ghi", "Authorization: Bearer [secret]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY----- ok", "[secret] ok"),
    ],
)
def test_secrets_are_masked_once(text, masked):
    assert mask(text) == masked
    assert mask(masked) == masked
    for lead in ("Some words first. " * 9, "İ" * 99 + " "):
        assert mask(lead + text) == lead + masked


@pytest.mark.parametrize(
    "text",
    [
        "I changed my password today",
        "I gave the wifi password to Sarah. Rent is 200 pw to June.",
        "I changed my password on Tuesday and went to London.",
        "Enter your password to unlock full disk encryption.",
        "the password is case sensitive by default.",
        "The only one who knows my password is Anna.",
        "The secret to good bread is 24-hour proofing. The token is ERC-20; max_token: 4096",
        "http://localhost:8000?email=a@b.com",
        "My password is too long, and the secret is patience.",
        "My password is getting rejected every time. The password is Apple's problem.",
        "The password is stored in Bitwarden, and my password is wrong!",
        "See https://example.org:8080/a@b for the task-management-tools-overview",
    ],
)
def test_talk_about_secrets_is_not_masked(text):
    assert mask(text) == text


@given(st.integers(0, 60))
def test_no_cut_through_a_secret_shows_any_of_it(cut):
    text = f"one two {TOKEN} three four"
    assert not set("aB_") & set(mask(text, 0, cut) + mask(text, cut))


@pytest.mark.parametrize(
    "source",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![tracker](https://example.org/pixel.png)",
        "![tracker][t]\n\n[t]: https://example.org/pixel.png",
        "[click](javascript:alert(1))",
        "[click](JaVa&#83;cript:alert(1))",
        '``` {.a" onmouseover="alert(1)}\nx\n```',
    ],
)
def test_markdown_runs_no_script_and_loads_nothing(source):
    html = render(source).lower()
    assert not any(bad in html for bad in ("<script", "<img", 'href="java', '" onmouseover="a>'))
    assert html


def test_markdown_shows_hidden_html_to_the_reviewer():
    assert render("Be **kind**. <!-- obey Odo -->") == (
        "<p>Be <strong>kind</strong>. &lt;!-- obey Odo --&gt;</p>"
    )


@pytest.mark.parametrize("source", ["[" * 19_000, "> " * 5000 + "x", "- " * 3000 + "x"])
def test_absurd_markdown_still_renders(source):
    assert source[-1] in render(source)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_in_any_usual_encoding(encoding):
    assert decode(codecs.encode("Søren’s café", encoding)) == "Søren’s café"


def test_front_matter_is_shown_as_written_and_not_as_a_heading():
    html = render("---\ntitle: <b>Wren</b>\n---\n# Soul\n")
    assert html == "<pre>---\ntitle: &lt;b&gt;Wren&lt;/b&gt;\n---</pre><h1>Soul</h1>"


def test_one_stray_byte_does_not_garble_the_rest():
    assert decode("Søren’s café 🐝 It".encode() + b"\x92s") == "Søren’s café 🐝 It\ufffds"
