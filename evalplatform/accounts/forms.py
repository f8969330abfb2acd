from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import (
    AuthenticationForm,
    PasswordChangeForm,
    SetPasswordForm,
    UserCreationForm,
)

from evalplatform.accounts.models import Role, User
from evalplatform.accounts.throttling import MINUTES, allow_attempt, forgive_attempts

PASSWORD_HINT = "At least 8 characters, and not a common password."
EMAIL_HINT = "Optional. It is used only to send you a link when you forget your password."


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=100, label="Name of the new project")


class InvitationForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    places = forms.IntegerField(min_value=1, max_value=1000, initial=1, label="Number of people")


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors or self.request is None:
            return self.cleaned_data
        username = self.cleaned_data["username"]
        if not allow_attempt(self.request, username):
            message = f"There were too many wrong passwords. Wait {MINUTES} minutes, or reset your password."
            raise forms.ValidationError(message, code="throttled")
        cleaned = super().clean()
        forgive_attempts(username)
        return cleaned


class SignUpForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "email"]
        labels = {"email": "E-mail address"}
        help_texts = {"username": "Letters, digits and @ . + - _", "email": EMAIL_HINT}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _shorten_hints(self, "password")
        if not settings.EMAIL_HOST:
            del self.fields["email"]


class NewPasswordForm(PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _shorten_hints(self, "new_password")


class ResetForm(SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _shorten_hints(self, "new_password")


class ForgotForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254)


class EmailForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254, required=False, help_text=EMAIL_HINT)
    # Whoever can change the address can reset the password.
    password = forms.CharField(label="Your password", strip=False, widget=forms.PasswordInput)

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data, initial={"email": user.email})
        self.user = user

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")


def _shorten_hints(form: forms.BaseForm, stem: str) -> None:
    form.fields[f"{stem}1"].help_text = PASSWORD_HINT
    form.fields[f"{stem}2"].help_text = ""
