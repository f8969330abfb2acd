from django.urls import URLPattern

app_name = "modelling"
urlpatterns: list[URLPattern] = []
