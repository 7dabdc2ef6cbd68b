from django.urls import path

from soulsite.jobs import control, states, views

app_name = "jobs"
urlpatterns = [
    path("", views.job_list, name="history"),
    path("usage/", views.model_usage, name="usage"),
    path("<int:job_id>/retry/", views.retry, name="retry"),
    path("<int:job_id>/", views.detail, name="detail"),
    path("<int:job_id>/events/", views.events, name="events"),
    path("<int:job_id>/pause/", views.change, {"action": states.pause}, name="pause"),
    path("<int:job_id>/resume/", views.change, {"action": control.resume}, name="resume"),
    path("<int:job_id>/cancel/", views.change, {"action": states.cancel}, name="cancel"),
]
