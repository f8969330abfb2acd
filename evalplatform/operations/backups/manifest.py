"""A backup is a zip file of manifest.json, tables/NAME.jsonl and files/. Unpacked, it reads the same."""

from datetime import datetime

from pydantic import BaseModel

FORMAT = 1
MANIFEST_FILE = "manifest.json"


class Manifest(BaseModel):
    format: int
    version: str
    created_at: datetime
    migrations: list[tuple[str, str]]
    rows: dict[str, int]
    files: dict[str, int]
    """Each file's size, by its path under files/."""

    @property
    def summary(self) -> str:
        counts = {
            "projects": self.rows.get("accounts.project", 0),
            "studies": self.rows.get("studies.study", 0),
            "rows": sum(self.rows.values()),
            "files": len(self.files),
        }
        return ", ".join(f"{name}: {count:,}" for name, count in counts.items())
