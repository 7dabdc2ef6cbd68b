from django.contrib.auth.views import LogoutView
from django.urls import path

from soulsite.core import views

urlpatterns = [
    path("healthz", views.healthz, name="healthz"),
    path("setup/<str:token>/", views.setup, name="setup"),
    path("sign-in/", views.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
]
