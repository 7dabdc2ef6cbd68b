from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memory", "0008_give_memories_statements")]
    operations = [migrations.DeleteModel(name="Note")]
