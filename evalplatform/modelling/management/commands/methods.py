import json
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from generation.registry import METHODS, TASKS, TRAINERS
from generation.specs import Spec


class Command(BaseCommand):
    help = "List the generation methods or the trainers. Given a name, show its settings."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", help="show this one's settings")
        parser.add_argument("--trainers", action="store_true", help="list what can be trained")
        parser.add_argument("--task", choices=TASKS)
        parser.add_argument("--json", action="store_true", help="print names, presets and settings as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        listed: tuple[Spec, ...] = TRAINERS if options["trainers"] else METHODS
        offered = [spec for spec in listed if options["task"] in (None, spec.task)]
        specs = [spec for spec in offered if options["name"] in (None, spec.name)]
        if options["name"] and not specs:
            names = ", ".join(dict.fromkeys(spec.name for spec in offered))
            raise CommandError(f"There is none called {options['name']!r}. Choose from: {names}.")
        if options["json"]:
            self.stdout.write(json.dumps([spec.describe() for spec in specs]))
            return
        for spec in specs:
            self.stdout.write(f"{spec.name:16}{spec.task:16}{spec.description}")
            if options["name"]:
                self._write_settings(spec)

    def _write_settings(self, spec: Spec) -> None:
        for name, schema in spec.describe()["settings"].items():
            values = {
                preset: json.dumps(changes.get(name, schema.get("default")))
                if name in changes or "default" in schema
                else "required"
                for preset, changes in spec.presets.items()
            }
            shown = ", ".join(f"{preset}: {value}" for preset, value in values.items())
            self.stdout.write(f"  {name} = {values['small'] if len(set(values.values())) == 1 else shown}")
            choices = f" One of: {', '.join(schema['enum'])}." if "enum" in schema else ""
            self.stdout.write(f"      {schema['title']}. {schema.get('description', '')}{choices}")
