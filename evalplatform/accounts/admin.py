from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group

from evalplatform.accounts.models import Membership, Project, User

admin.site.unregister(Group)
admin.site.register(User, UserAdmin)


class MembershipInline(admin.TabularInline):
    model = Membership
    autocomplete_fields = ["user"]
    extra = 0


@admin.register(Project)
class ProjectAdmin(admin.ModelAdmin):
    list_display = ["name", "slug", "created_at"]
    inlines = [MembershipInline]

    def has_delete_permission(self, *args: object, **kwargs: object) -> bool:
        # It would take every rating with it.
        return False
