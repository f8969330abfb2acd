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


def test_analyze_imports_no_torch_and_creates_no_installation(tmp_path):
    ratings = tmp_path / "ratings.csv"
    ratings.write_text("rater,source_id,system,fluency\nann,fog,A,4\nbob,fog,A,3\nann,fog,B,1\nbob,fog,B,2\n")
    command = [sys.executable, "-X", "importtime", "-m", "evalplatform", "analyze", ratings]
    done = subprocess.run(
        [*command, "--question=fluency"], capture_output=True, text=True, env={"HOME": str(tmp_path)}
    )
    assert done.returncode == 0 and "3.5" in done.stdout
    imported = {line.split()[-1] for line in done.stderr.splitlines() if line}
    assert "numpy" in imported and not {"torch", "transformers", "celery"} & imported
    assert list(tmp_path.iterdir()) == [ratings]


def test_the_first_account_can_be_made_before_the_first_start(tmp_path):
    fresh = Installation.empty(tmp_path)
    fresh.run("createsuperuser", "--no-input", "--username=first", "--email=")
    assert fresh.run("account").stdout == "first  (the server's admin)\n"


def test_a_faulty_setting_is_one_line_that_names_it(tmp_path):
    done = Installation(tmp_path, EVALPLATFORM_URL="ratings.example.org").run("serve", check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: EVALPLATFORM_URL must look like") and done.stderr.count("\n") == 1
