from django.contrib.admin import apps


class SuperuserAdminConfig(apps.AdminConfig):
    default_site = "evalplatform.web.admin_site.SuperuserSite"
