from django.urls import path

from evalplatform.operations import views

app_name = "operations"
urlpatterns = [
    path("server/", views.server, name="server"),
    path("p/<slug:project>/audit/", views.audit_log, name="audit"),
    path("p/<slug:project>/audit/find/", views.find_participant, name="find"),
    path("p/<slug:project>/studies/<int:study>/erase/<int:enrolment>/", views.erase, name="erase"),
]
