from django.contrib.auth.views import LogoutView
from django.urls import path

from evalplatform.accounts import password_views, views

app_name = "accounts"
urlpatterns = [
    path("", views.home, name="home"),
    path("sign-in/", password_views.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("password/", password_views.ChangePassword.as_view(), name="password"),
    path("password/forgot/", password_views.forgot_password, name="forgot"),
    path("password/<slug:uidb64>/<slug:token>/", password_views.ResetPassword.as_view(), name="reset"),
    path("email/", password_views.change_email, name="email"),
    path("invitations/<str:token>/", views.invitation, name="invitation"),
    path("projects/", views.projects, name="projects"),
    path("p/<slug:project>/", views.project_home, name="project"),
    path("p/<slug:project>/members/", views.members, name="members"),
    path("p/<slug:project>/members/<int:member>/", views.change_member, name="member"),
    path("p/<slug:project>/members/invitations/<int:invitation>/", views.revoke_invitation, name="revoke"),
]
