"""Fills a running site until every list pages, with names and texts as long as they may be."""

import httpx2

from tests.support.site import wait_for

AGENT = "an-agent-whose-name-runs-on-and-on-until-it-is-as-long-as-can-be"
PERSON = "Wolfeschlegelsteinhausenbergerdorff" * 5
CHAT = "telegram/" + "a-group-with-a-very-long-name" * 9
UNBROKEN = "https://example.org/" + "a1b2c3d4" * 150
TEXTS = (
    f"I keep my recipes at {UNBROKEN} and I love them.",
    "أعيش في القاهرة وأعمل مهندسة منذ عشر سنوات. " * 30,
    "私は京都に住んでいて、毎朝鴨川沿いを走っています。" * 40,
    "I am flying to Lisbon next week. I am so happy! Please always answer in short sentences. " * 9,
    "| a | b |\n|---|---|\n" + f"| {'wide ' * 60} | {UNBROKEN} |\n" * 3,
)


def fill(site):
    """Start the site first, with a short idle time, so that the chats get compiled."""
    home = site.folder / "home"
    home.mkdir()
    sections = (f"## Section {n} {'of the soul ' * 8}\n\n{TEXTS[n % 5][:400]}\n" for n in range(35))
    (home / "SOUL.md").write_text("# Soul\n\n" + "\n".join(sections), "utf-8")
    (home / "AGENTS.md").write_text("# Rules\n", "utf-8")
    site.json("agent", AGENT, "--home", home)
    (home / "AGENTS.md").write_text("\n\n".join(TEXTS * 10), "utf-8")
    headers = {"Authorization": f"Bearer {site.json('token', PERSON[:100])}"}
    with httpx2.Client(base_url=f"{site.url}/api/v1", headers=headers, trust_env=False) as api:

        def send(route, method="POST", **body):
            url = f"agents/{AGENT}/{route}"
            return api.request(method, url, json=body, timeout=60).raise_for_status().json()

        for n in range(35):
            text, who = f"{n}: {TEXTS[n % 5]}", {"person": f"{n} {PERSON}", "chat": f"{CHAT}/{n}"}
            api.post("agents", json={"name": f"{n}{AGENT[:60]}"}).raise_for_status()
            turns = [{"role": role, "name": PERSON, "text": text} for role in ("user", "assistant")]
            send("messages", messages=turns, **who)
            days = [{"text": f"{d} {text}", "at": f"20{d}-03-03T12:00"} for d in (15, 20, 25)]
            send("memories", memories=[who | day | {"raw": n % 2} for day in days])
            send("prompt", message=text, task=UNBROKEN, **who)
            send("learnings", kind="preference", text=f"Rule{n} {TEXTS[n % 5][:250]}", **who)
            send("brain/frontal-lobe", "PUT", content=text)
            send("brain/emotion", "PUT", emotion=f"{n}{PERSON[:30]}", reason=text[:300])
            send("proposals", reason=text[:300], old=f"Section {n} of", new=f"{text[:200]} of")
        wait_for(lambda: site.query("SELECT count(*) FROM memory_task")[0][0] >= 30, 120)
        job = send("redistil")["id"]
        wait_for(lambda: api.get(f"jobs/{job}").json()["state"] == "done")
