from django.urls import path

from soulsite.transfer import views

app_name = "transfer"
urlpatterns = [path("import/", views.import_chats, name="import")]
