import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalplatform.settings")

app = Celery("evalplatform", include=["evalplatform.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
