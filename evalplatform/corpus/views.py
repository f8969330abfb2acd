from django.db.models import Count, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evalplatform.accounts.access import project_view
from evalplatform.accounts.models import Project
from evalplatform.corpus.browsing import search_sources, splits_of, systems_of
from evalplatform.corpus.models import Output, Source
from evalplatform.web.pages import paginate


@project_view()
def dataset_list(request: HttpRequest, project: Project) -> HttpResponse:
    outputs = Output.objects.filter(system__project=project).values_list("source__dataset")
    counts = {pk: rest for pk, *rest in outputs.annotate(Count("system", distinct=True), Count("pk"))}
    datasets = project.datasets.annotate(size=Count("sources")).order_by("name")
    rows = [(dataset, *counts.get(dataset.pk, (0, 0))) for dataset in datasets]
    return render(request, "corpus/list.html", {"rows": rows})


@project_view()
def dataset_detail(request: HttpRequest, project: Project, dataset: int) -> HttpResponse:
    found = get_object_or_404(project.datasets, pk=dataset)
    words, split = request.GET.get("q", ""), request.GET.get("split", "")
    sources = search_sources(found, words, split).defer("context")
    outputs = _in_order(Output.objects.defer("parts", "provenance"))
    context = {
        "dataset": found,
        "systems": systems_of(found),
        "splits": splits_of(found),
        "words": words,
        "split": split,
        "page": paginate(request, sources.prefetch_related(Prefetch("outputs", outputs)), per_page=20),
    }
    return render(request, "corpus/dataset.html", context)


@project_view()
def source_detail(request: HttpRequest, project: Project, source: int) -> HttpResponse:
    found = get_object_or_404(Source.objects.select_related("dataset"), dataset__project=project, pk=source)
    context = {
        "source": found,
        "sentences": found.segments.count(),
        "outputs": _in_order(found.outputs.prefetch_related("scores")),
    }
    return render(request, "corpus/source.html", context)


def _in_order(outputs: QuerySet[Output]) -> QuerySet[Output]:
    return outputs.select_related("system").order_by("system__name", "system__condition", "sample")
