"""Uploads of definitions, documents, abstracts, style corpora and word lists."""

from typing import Any

from django import forms

from evalplatform.accounts.models import Project
from evalplatform.corpus.models import Dataset
from evalplatform.modelling.models import WordList
from generation.data.splits import SPLITS


class SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SeveralFilesField(forms.FileField):
    widget = SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> Any:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


def _column_field() -> forms.CharField:
    return forms.CharField(
        label="Text column",
        max_length=200,
        required=False,
        help_text="For tables. Blank takes the wordiest one.",
    )


def _embedder_field() -> forms.ChoiceField:
    return forms.ChoiceField(
        label="Sentence embedder",
        choices=[("small", "Small: all-MiniLM-L6-v2"), ("paper", "Paper: all-mpnet-base-v2")],
        help_text="For pairs that come without an alignment.",
    )


class DefinitionsForm(forms.Form):
    dataset = forms.CharField(max_length=200, help_text="A new name, or an existing dataset to add to.")
    files = SeveralFilesField(  # type: ignore[assignment]
        help_text="MedQuAD as a zip or XML files; Wikipedia glossaries as saved pages, or as tables with the "
        "columns term and definition."
    )


class DocumentsForm(forms.Form):
    dataset = forms.CharField(max_length=200, help_text="A new name, or an existing dataset to add to.")
    files = SeveralFilesField(  # type: ignore[assignment]
        help_text="The CSVs of Wiki-auto, Newsela-auto or Cochrane-auto; a table with the columns "
        "complex and simple; or articles at several levels, such as OneStopEnglish. A zip works too."
    )
    split = forms.ChoiceField(
        choices=[("", "Split 8/1/1 by article"), *((split, f"All to {split}") for split in SPLITS)],
        required=False,
        help_text="To keep a corpus’s own splits, import its files one at a time into the same dataset.",
    )
    preset = _embedder_field()


class AlignForm(forms.Form):
    all_outputs = forms.BooleanField(
        label="Align systems’ outputs too",
        required=False,
        help_text="Uploaded outputs can then be cut into paragraphs for a study.",
    )
    preset = _embedder_field()


class SupportForm(forms.Form):
    dataset = forms.ModelChoiceField(Dataset.objects.none(), empty_label=None)
    files = SeveralFilesField(  # type: ignore[assignment]
        label="Abstracts", help_text="CSV, JSON Lines, PubTator records, or text with one abstract a line."
    )
    column = _column_field()
    top = forms.IntegerField(label="Abstracts for each term", min_value=1, max_value=100, initial=10)
    replace = forms.BooleanField(label="Replace the support documents that the dataset has", required=False)

    def __init__(self, data: Any, files: Any, project: Project, initial: dict[str, Any]) -> None:
        super().__init__(data, files, initial=initial)
        self.fields["dataset"].queryset = project.datasets.filter(kind=Dataset.Kind.TERMS)  # type: ignore[attr-defined]


class StyleForm(forms.Form):
    name = forms.CharField(max_length=200)
    journal = SeveralFilesField(
        label="Journal side", help_text="Technical text: CSV, JSON Lines, or text with one document a line."
    )
    news = SeveralFilesField(label="News side", help_text="Text for lay readers, in the same formats.")
    column = _column_field()


class WordListForm(forms.Form):
    kind = forms.ChoiceField(
        choices=[
            (WordList.Kind.ACADEMIC, "Academic words, such as the AVL"),
            (WordList.Kind.COMMON, "Common words, such as Thing Explainer’s"),
        ]
    )
    file = forms.FileField(help_text="One word a line, a table with the column word, or JSON.")
    name = forms.CharField(
        max_length=80, required=False, help_text="Signatures show it. Blank uses the file’s name."
    )
