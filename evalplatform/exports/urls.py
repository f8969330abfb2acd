from django.urls import path

from evalplatform.exports import views

app_name = "exports"
_FILE = "export/<slug:table>.<slug:format>"
urlpatterns = [
    path("p/<slug:project>/export/", views.index, name="index"),
    path("p/<slug:project>/studies/<int:study>/export/", views.study_page, name="study"),
    path(f"p/<slug:project>/studies/<int:study>/{_FILE}", views.study_table, name="study-table"),
    path(f"p/<slug:project>/datasets/<int:dataset>/{_FILE}", views.dataset_table, name="dataset-table"),
]
