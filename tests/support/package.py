"""Installs Soulsite into a clean environment outside the checkout, and does its main job there.

Run with: python -m tests.support.package [wheel|git] [PYTHON]
"""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import closing
from importlib.metadata import distribution, distributions
from importlib.util import cache_from_source
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.model_server import ModelServer
from tests.support.site import MANAGE, Site, wait_for


def required_by(requirements, extras=()):
    """The installed distributions that these call for, directly or not. Some come twice."""
    for wanted in map(Requirement, requirements):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": e}) for e in ("", *extras)):
            yield (found := distribution(wanted.name))
            yield from required_by(found.requires or (), wanted.extras)


def copy_requirements(wheel, env):
    """Spares pip a second install. Nothing that the wheel does not ask for gets in."""
    (metadata,) = distributions(path=[str(wheel)])
    target = Path(sysconfig.get_path("purelib", "venv", {"base": env}))
    for one in {one.name: one for one in required_by(metadata.requires)}.values():
        for file in (file for file in one.files if file.parts[0] != ".."):
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file.locate(), target / file)
            if file.suffix == ".py" and Path(compiled := cache_from_source(file.locate())).exists():
                (cache := (target / file).with_name("__pycache__")).mkdir(exist_ok=True)
                shutil.copy2(compiled, cache)


def install(folder, source, python):
    subprocess.run([python, "-m", "venv", "--without-pip", folder / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, MANAGE.parent], check=True)
    wanted = next(folder.glob("*.whl")) if source == "wheel" else f"git+{MANAGE.parent.as_uri()}"
    if source == "wheel" and python == sys.executable:
        copy_requirements(wanted, folder / "env")
    subprocess.run(
        [*pip, "--python", folder / "env/bin/python", "install", "--no-compile", wanted], check=True
    )
    return folder / "env/bin/soulsite"


def do_the_main_job(site):
    site.use_model(ModelServer())
    site.start("--demo")
    with site.signed_in_client() as client:
        page = client.get("/agents/demo/").raise_for_status().text
        for asset in set(re.findall(r'"(/static/[^"#]+)', page)):
            client.get(asset).raise_for_status()
        assert "serial-entrepreneur" in site.run("status").stdout
        client.post("/agents/demo/redistil/start/").raise_for_status()
        wait_for(
            lambda: site.query("SELECT 1 FROM jobs_job WHERE kind = 'redistil' AND state = 'done'"),
            300,
        )
    assert site.json("status", "--agent", "demo")["unstamped"] < 100
    assert site.stop() == 0
    assert "Traceback" not in site.log


def main(source="wheel", python=sys.executable):
    with tempfile.TemporaryDirectory() as folder, closing(Site(folder, database="")) as site:
        site.program = [install(Path(folder), source, python)]
        do_the_main_job(site)
    print(f"Installed from {source}, and did the main job.")


if __name__ == "__main__":
    main(*sys.argv[1:])
