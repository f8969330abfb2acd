from django.urls import URLPattern

app_name = "crowd"
urlpatterns: list[URLPattern] = []
