from django.db import models
from django.utils import timezone

from evalplatform.jobs.models import Job
from evalplatform.studies.models import Study


class Hypothesis(models.Model):
    """Declared before launch: on `question`, `higher` will be rated above `lower`."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="hypotheses")
    question = models.CharField(max_length=40)
    higher = models.CharField(max_length=310)
    lower = models.CharField(max_length=310)
    declared_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "hypotheses"

    def __str__(self) -> str:
        return f"On {self.question}, {self.higher} is rated above {self.lower}."


class StoredFits(models.Model):
    """The mixed models of one selection of a study's ratings, and the job that last fitted them."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    selection = models.CharField(max_length=64)
    # The version of the ratings that `fits` belong to, and the one that `job` was started for.
    version = models.CharField(max_length=64, blank=True)
    asked_version = models.CharField(max_length=64, blank=True)
    fits = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "selection"], name="fits_are_unique")]
