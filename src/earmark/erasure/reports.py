"""Finding the copies of the report that `earmark report` wrote into folders of its own naming."""

from pathlib import Path

from earmark.io.files import OUT_OF_GIT

FILES = ["report.html", "report.md", "runs.csv", "slices.csv", "confusions.csv", "clips.csv"]


def report_copies(root: Path) -> list[Path]:
    """Return their files. Only a folder that Earmark named has its .gitignore, and the user's files there stay."""
    folders = (rules.parent for rules in root.glob("**/report-*/.gitignore") if rules.read_bytes() == OUT_OF_GIT)
    return [folder / name for folder in sorted(folders) for name in FILES if (folder / name).exists()]
