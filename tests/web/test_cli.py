import subprocess
import sys

import pytest
from django.core.management import get_commands

from tests.installation import Installation

pytestmark = pytest.mark.once


def test_help_lists_every_command_without_importing_django_or_torch(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "evalplatform", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, env={"HOME": str(tmp_path)}, check=True)
    listed = {line.split()[0] for line in done.stdout.splitlines() if line[:2] == "  " and line[2] != " "}
    assert listed == {name for name, app in get_commands().items() if app.startswith("evalplatform.")}
    assert "See its --help" not in done.stdout
    assert not {"django", "torch"} & {line.split()[-1] for line in done.stderr.splitlines()}
    assert list(tmp_path.iterdir()) == []


def test_the_first_account_can_be_made_before_the_first_start(tmp_path):
    fresh = Installation(tmp_path, EVALPLATFORM_HOME=tmp_path / "home", DATABASE_URL=None)
    fresh.run("createsuperuser", "--no-input", "--username=first", "--email=")
    assert fresh.run("account").stdout == "first  (the server's admin)\n"


def test_a_faulty_setting_is_one_line_that_names_it(tmp_path):
    done = Installation(tmp_path, EVALPLATFORM_URL="ratings.example.org").run("serve", check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: EVALPLATFORM_URL must look like") and done.stderr.count("\n") == 1
