import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalplatform.settings")
# A worker serves no pages, and checking them would import every view.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("evalplatform", include=["evalplatform.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
