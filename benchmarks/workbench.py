"""Scores what a model builds through the workbench. See docs/measurements.md.

python benchmarks/workbench.py briefs          prints the briefs, without their cases
python benchmarks/workbench.py score FOLDER    runs each brief's cases on the flow that was built for it
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from intervals import share

COMMAND = [sys.executable, "-P", "-m", "promptblocks.cli"]
BRIEFS = yaml.safe_load((Path(__file__).parent / "data" / "briefs.yaml").read_bytes())


def score(built: Path) -> None:
    passed = 0
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PROMPTBLOCKS_HOME": str(Path(folder, "home"))}
        for brief in BRIEFS:
            flow = Path(folder, f"{brief['name']}.json")
            if not (built / flow.name).is_file():
                print(f"{flow.name} was not built")
                continue
            shutil.copyfile(built / flow.name, flow)
            flow.with_suffix(".cases.yaml").write_text(yaml.safe_dump(brief["cases"]), "utf-8")
            done = subprocess.run([*COMMAND, "test", flow], env=environment, capture_output=True, text=True)
            passed += done.returncode == 0
            print(f"{flow.name} fails\n{done.stdout}{done.stderr}" if done.returncode else f"{flow.name} passes")
    print(share(passed, len(BRIEFS)))


if __name__ == "__main__":
    if sys.argv[1] == "briefs":
        print("\n".join(f"{brief['name']}.json: {brief['brief']}" for brief in BRIEFS))
    else:
        score(Path(sys.argv[2]))
