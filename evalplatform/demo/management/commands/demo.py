from django.conf import settings
from django.db import transaction

from evalplatform.accounts.models import User
from evalplatform.demo.project import create_demo_project
from evalplatform.environment import keep_secret
from evalplatform.jobs.management.commands import serve

USERNAME = "demo"


class Command(serve.Command):
    help = "Like serve, with a demo project and an account to sign in with. Running it again keeps the data."

    def prepare(self) -> str:
        password = keep_secret(settings.EVALPLATFORM_HOME / "demo-password", size=12)
        with transaction.atomic():
            user = User.objects.filter(username=USERNAME).first()
            if user is None:
                # On a server that is in use, the demo account gets its own project and no more.
                is_first = not User.objects.exists()
                user = User.objects.create_user(
                    USERNAME, password=password, is_superuser=is_first, is_staff=is_first
                )
                create_demo_project(user)
        how = f"the password {password}" if user.check_password(password) else "the password that you chose"
        return f"Sign in as {USERNAME} with {how}\nIts data is in {settings.EVALPLATFORM_HOME}\n"
