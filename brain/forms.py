from django import forms

from brain.models import Check
from memory.learnings import MAX_TEXT_CHARS
from memory.models import Learning


class CheckForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Check
        fields = ["question", "required", "forbidden"]
        labels = {"required": "The answer must contain", "forbidden": "It must not contain"}
        help_texts = {"forbidden": "Both are optional: words or phrases, separated by commas."}


class LearningForm(forms.Form):
    kind = forms.ChoiceField(choices=Learning.Kind.choices, initial=Learning.Kind.PREFERENCE)
    text = forms.CharField(max_length=MAX_TEXT_CHARS)
