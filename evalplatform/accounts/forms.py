from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordChangeForm, UserCreationForm

from evalplatform.accounts.models import Role, User

PASSWORD_HINT = "At least 8 characters, and not a common password."


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=100, label="Name of the new project")


class InvitationForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    places = forms.IntegerField(min_value=1, max_value=1000, initial=1, label="Number of people")


class SignUpForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": "Letters, digits and @ . + - _"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = PASSWORD_HINT
        self.fields["password2"].help_text = ""


class NewPasswordForm(PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_HINT
        self.fields["new_password2"].help_text = ""
