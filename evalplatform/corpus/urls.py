from django.urls import path

from evalplatform.corpus import views

app_name = "corpus"
urlpatterns = [
    path("p/<slug:project>/corpus/", views.dataset_list, name="list"),
    path("p/<slug:project>/corpus/<int:dataset>/", views.dataset_detail, name="dataset"),
    path("p/<slug:project>/sources/<int:source>/", views.source_detail, name="source"),
]
