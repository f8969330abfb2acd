"""The folder that a run works in. Each step leaves a file there, and is skipped if it has."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generation.training.runs import write_json

logger = logging.getLogger("recipe")


@dataclass(frozen=True)
class Workspace:
    root: Path
    preset: str

    def model(self, name: str) -> Path:
        return self.root.resolve() / "models" / name

    def once(self, name: str, compute: Callable[[], Any]) -> Any:
        """The JSON that `compute` returns, computed on the first call only."""
        path = self.root / "steps" / f"{name}.json"
        if not path.exists():
            logger.info("%s", name)
            started = time.process_time()
            value = compute()
            write_json(path, {"cpu_seconds": time.process_time() - started, "value": value})
        return json.loads(path.read_text(encoding="utf-8"))["value"]

    def cpu_seconds(self, stage: str) -> float:
        paths = (self.root / "steps" / stage).rglob("[!.]*.json")
        return float(sum(json.loads(path.read_text(encoding="utf-8"))["cpu_seconds"] for path in paths))
