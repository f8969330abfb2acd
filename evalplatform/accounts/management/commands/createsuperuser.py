from django.contrib.auth.management.commands import createsuperuser

from evalplatform.web.commands import InstallationCommand


class Command(InstallationCommand, createsuperuser.Command):
    """Django's command, made to work before the server's first start."""

    help = "Make an account for the server's admin."
    requires_migrations_checks = False
