"""Prints the requirements that pyproject.toml lists under "build", "dependencies" or an extra."""

import sys
import tomllib
from pathlib import Path

config = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
groups = config["project"]["optional-dependencies"] | {
    "build": config["build-system"]["requires"],
    "dependencies": config["project"]["dependencies"],
}
for name in sys.argv[1:]:
    print(*(line for line in groups[name] if not line.startswith("boxeval")), sep="\n")
