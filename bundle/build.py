"""Build the Claude Desktop extension: `python bundle/build.py [OUTPUT]`, by default dist/pageout.mcpb."""

import argparse
import json
import tomllib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

BUNDLE = Path(__file__).resolve().parent
ROOT = BUNDLE.parent


def build(output: Path) -> None:
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    manifest = json.loads((BUNDLE / "manifest.json").read_text("utf-8")) | {"version": version}
    package = (path for path in (ROOT / "server").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    output.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(output, "w", ZIP_DEFLATED, strict_timestamps=False) as bundle:
        bundle.writestr("manifest.json", json.dumps(manifest, indent=2))
        bundle.write(BUNDLE / "main.py", "main.py")
        for path in [ROOT / "pyproject.toml", ROOT / "README.md", *sorted(package)]:
            bundle.write(path, path.relative_to(ROOT))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=ROOT / "dist" / "pageout.mcpb")
    output = parser.parse_args().output
    build(output)
    print(output)
