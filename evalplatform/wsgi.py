import os

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalplatform.settings")
application = get_wsgi_application()
# Imports every view once, before the server forks, so that no rater's request waits for that.
reverse("health")
