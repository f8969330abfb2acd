from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from evalplatform.corpus.models import Dataset, Output, Source, System


def systems_of(dataset: Dataset) -> QuerySet[System]:
    """The systems that have outputs for the dataset, each with the number of `sources` that it covers."""
    systems = System.objects.filter(outputs__source__dataset=dataset)
    return systems.annotate(sources=Count("outputs__source", distinct=True)).order_by("name", "condition")


def splits_of(dataset: Dataset) -> list[str]:
    return list(
        dataset.sources.exclude(split="").order_by("split").values_list("split", flat=True).distinct()
    )


def search_sources(dataset: Dataset, words: str = "", split: str = "") -> QuerySet[Source]:
    """Sources with this id, or with these words in their own text or in an output's."""
    sources = dataset.sources.order_by("pk")
    if split:
        sources = sources.filter(split=split)
    if words := words.strip():
        in_output = Exists(Output.objects.filter(source=OuterRef("pk"), text__icontains=words))
        sources = sources.filter(Q(key=words) | Q(text__icontains=words) | in_output)
    return sources
