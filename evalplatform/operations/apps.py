from django.apps import AppConfig
from django.core import checks

from evalplatform.web.commands import INSTALLATION_CHECKS


class OperationsConfig(AppConfig):
    name = "evalplatform.operations"

    def ready(self) -> None:
        from evalplatform.operations.checks import check_installation

        checks.register(check_installation, INSTALLATION_CHECKS, deploy=True)
