from django.apps import AppConfig
from django.db.models.signals import pre_delete


class StudiesConfig(AppConfig):
    name = "evalplatform.studies"

    def ready(self) -> None:
        from evalplatform.studies.visits import revoke_member_visits

        pre_delete.connect(revoke_member_visits, sender="accounts.Membership")
