"""A document beside one of its outputs. For researchers and admins."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from evalplatform.accounts.access import project_view
from evalplatform.accounts.models import Project
from evalplatform.corpus.models import Dataset, Output, Source, System
from evalplatform.modelling.documents.comparison import MOST_SENTENCES_ESTIMATED, compare


@project_view()
def document(request: HttpRequest, project: Project, source: int) -> HttpResponse:
    found = get_object_or_404(Source.objects.select_related("dataset"), dataset__project=project, pk=source)
    outputs = list(
        found.outputs.select_related("system").order_by("system__name", "system__condition", "sample")
    )
    if found.dataset.kind != Dataset.Kind.DOCUMENTS or not outputs:
        return redirect("corpus:source", project.slug, found.pk)
    asked = request.GET.get("output")
    output = min(outputs, key=lambda one: (str(one.pk) != asked, one.system.kind == System.Kind.HUMAN))
    alike = Output.objects.filter(
        system=output.system, sample=output.sample, source__dataset=found.dataset, source__split=found.split
    ).only("source_id")
    context = {
        "source": found,
        "outputs": outputs,
        "output": output,
        "details": output.provenance.get("details", {}),
        "comparison": compare(output),
        "most_sentences": MOST_SENTENCES_ESTIMATED,
        "previous": alike.filter(source__lt=found.pk).order_by("-source_id").first(),
        "next": alike.filter(source__gt=found.pk).order_by("source_id").first(),
    }
    return render(request, "modelling/document.html", context)
