"""Taking an import back, as long as nothing has been built on it."""

from django.db import IntegrityError, connection, transaction
from django.db.models import Model, ProtectedError, RestrictedError
from django.utils import timezone

from evalplatform.accounts.models import User
from evalplatform.corpus.models import Batch, Dataset, Output, Score, Segment, Source, System, SystemScore
from evalplatform.errors import Refusal
from evalplatform.studies.models import Item, ItemOutput, Participant, Rating, RatingRevision, Study
from evalplatform.studies.places import locked_study, recount_places
from evalplatform.uploads.actions import lock_imports
from evalplatform.uploads.models import Upload


def undo_obstacle(batch: Batch) -> str:
    if batch.undone_at:
        return "This upload is undone already."
    if Rating.objects.filter(item__batch=batch).exclude(batch=batch).exists():
        return "Its items have been rated since."
    others = Item.objects.filter(study__project=batch.project_id).exclude(batch=batch)
    user = others.filter(links__output__batch=batch).first() or others.filter(source__batch=batch).first()
    if user:
        return f"The study “{user.study.name}” rates its texts."
    later = Output.objects.filter(source__batch=batch).exclude(batch=batch).select_related("system").first()
    if later:
        return f"Its sources have since got outputs from “{later.system}”, which would be lost."
    return ""


def undo_upload(upload: Upload, user: User | None = None) -> None:
    """Remove what the upload added, with the scores computed on it. The history keeps the entry."""
    if upload.batch is None:
        raise Refusal("This upload has not been imported.")
    batch = upload.batch
    try:
        with transaction.atomic():
            lock_imports(upload.project)
            batch.refresh_from_db()
            if obstacle := undo_obstacle(batch):
                raise Refusal(f"This cannot be undone. {obstacle}")
            made = batch.summary.get("made", {})
            if batch.ratings.exists():
                _remove_ratings(batch, upload.report["study_id"], "study" in made, user)
            _remove_texts(batch, upload.report["dataset_id"])
            System.objects.filter(pk__in=made.get("systems", []), outputs=None, studies=None).delete()
            Dataset.objects.filter(pk=made.get("dataset"), sources=None, studies=None).delete()
            batch.undone_at = timezone.now()
            batch.save(update_fields=["undone_at"])
    except (IntegrityError, ProtectedError, RestrictedError) as error:
        raise Refusal("This cannot be undone. Something in the project now depends on it.") from error


def _remove_ratings(batch: Batch, study_id: int, made_study: bool, user: User | None) -> None:
    with locked_study(study_id) as study:
        raters = list(batch.ratings.values_list("enrolment", flat=True).distinct())
        RatingRevision.objects.filter(rating__batch=batch).delete()
        _delete_rows(Rating, batch)
        ItemOutput.objects.filter(item__batch=batch).delete()
        _delete_rows(Item, batch)
        emptied = study.enrolments.filter(pk__in=raters, ratings=None, visits=None)
        people = list(emptied.values_list("participant", flat=True))
        emptied.delete()
        only_imported = (Participant.Channel.IMPORT, Participant.Channel.SIMULATED)
        Participant.objects.filter(pk__in=people, channel__in=only_imported, enrolments=None).delete()
        if made_study and not study.items.exists() and not study.enrolments.exists():
            Study.objects.filter(pk=study.pk).delete()
            return
        recount_places(study)
        study.events.create(text=f"Undid the import of {batch.filename}.", actor=user)


def _remove_texts(batch: Batch, dataset_id: int) -> None:
    SystemScore.objects.filter(dataset=dataset_id, system__in=batch.outputs.values("system")).delete()
    Score.objects.filter(output__batch=batch).delete()
    _delete_rows(Output, batch)
    Segment.objects.filter(source__batch=batch).delete()
    _delete_rows(Source, batch)


def _delete_rows(model: type[Model], batch: Batch) -> None:
    """Django would load every row to look for what depends on it; the foreign keys do that here."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)} WHERE batch_id = %s", [batch.pk]
        )
