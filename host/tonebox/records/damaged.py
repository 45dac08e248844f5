"""Results that came from a box unreadable. They are kept beside the records, a line each."""

import hashlib
import re
from pathlib import Path

from tonebox.files import write_file

_NUMBER = re.compile(rb'"person":"(\d+)"')


def keep_damaged(folder: Path, lines: bytes) -> Path:
    path = folder / f"damaged-{hashlib.sha256(lines).hexdigest()[:12]}.txt"
    write_file(path, lines)
    return path


def erase_damaged(folder: Path, person_id: str) -> list[Path]:
    """Gives the files with a line that was left, since it is theirs only if the sync added a prefix."""
    left = []
    for path in sorted(folder.glob("damaged-*.txt")):
        lines = path.read_bytes().splitlines(keepends=True)
        kept = b"".join(line for line in lines if person_id.encode() not in _NUMBER.findall(line))
        if not kept:
            path.unlink()
        elif kept != b"".join(lines):
            write_file(path, kept)
        if person_id.encode().endswith(tuple(_NUMBER.findall(kept))):
            left.append(path)
    return left
