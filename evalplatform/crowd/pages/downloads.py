import csv
from collections.abc import Iterable

from django.http import HttpResponse

from evalplatform.intake.text import guard_formula


def csv_download(name: str, columns: list[str], rows: Iterable[list[str]]) -> HttpResponse:
    response = HttpResponse("\ufeff", content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="{name}.csv"'
    writer = csv.writer(response)
    writer.writerow(columns)
    writer.writerows(map(guard_formula, row) for row in rows)
    return response
