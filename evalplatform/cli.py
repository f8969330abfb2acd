"""The `evalplatform` command: Django's management commands, with errors that read as sentences."""

import os
import sys
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

from evalplatform.errors import Refusal
from evalplatform.intake.errors import IntakeError

# These need no installation, so they run without settings and create no files.
STANDALONE = {
    "analyze": "results",
    "install_spacy_model": "modelling",
    "methods": "modelling",
    "score": "modelling",
}


def main() -> None:
    arguments = ["evalplatform", *sys.argv[1:]]
    name = arguments[1] if len(arguments) > 1 else ""
    try:
        if name in STANDALONE:
            module = import_module(f"evalplatform.{STANDALONE[name]}.management.commands.{name}")
            module.Command().run_from_argv(arguments)
        else:
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalplatform.settings")
            # Django would hide a faulty setting behind "Unknown command".
            import_module(os.environ["DJANGO_SETTINGS_MODULE"])
            execute_from_command_line(arguments)
    except (Refusal, IntakeError, ImproperlyConfigured) as error:
        sys.exit(f"Error: {error}")
    except OperationalError as error:
        sys.exit(f"Error: the database could not be used: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
