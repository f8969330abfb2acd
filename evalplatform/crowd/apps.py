from django.apps import AppConfig


class CrowdConfig(AppConfig):
    name = "evalplatform.crowd"

    def ready(self) -> None:
        from evalplatform.crowd.exits import exit_panel
        from evalplatform.crowd.models import Recruitment
        from evalplatform.rating.endings import EXIT_PANELS

        EXIT_PANELS.update(dict.fromkeys(Recruitment.Channel.values, exit_panel))
