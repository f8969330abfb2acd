from django.forms import model_to_dict
from django_filters import CharFilter, FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.api.base import IdFilter, InProject, StrictSerializer
from evalplatform.api.resources.corpus import ReadableResource
from evalplatform.crowd.forms import LinkForm, draft_recruitment
from evalplatform.crowd.models import Recruitment
from evalplatform.crowd.recruiting import save_recruitment
from evalplatform.crowd.standing import entry_address
from evalplatform.web.pages import public_url


class RecruitmentSerializer(serializers.ModelSerializer):
    address = serializers.SerializerMethodField(help_text="Null where each person has a link of their own.")

    class Meta:
        model = Recruitment
        fields = ["id", "study", "name", "channel", "is_open", "address", "task_size", "places", "created_at"]

    def get_address(self, recruitment: Recruitment) -> str | None:
        if recruitment.identity == Recruitment.Identity.PERSONAL:
            return None
        return entry_address(recruitment, public_url(recruitment.entry_path, self.context["request"]))


class NewLinkSerializer(StrictSerializer, serializers.ModelSerializer):
    study = InProject("studies")

    class Meta:
        model = Recruitment
        fields = [
            *("study", "name", "id_parameter", "task_size", "places"),
            *("own_codes", "done_code", "done_url", "unfinished_url"),
        ]
        extra_kwargs = {
            "name": {"required": False},
            "id_parameter": {"help_text": "The parameter in which a panel sends each person's id."},
        }


class RecruitmentFilters(FilterSet):
    study = IdFilter()
    channel = CharFilter()


class Recruitments(ReadableResource):
    """The ways into a study for raters without an account. A token never spends money."""

    queryset = Recruitment.objects.all()
    serializer_class = RecruitmentSerializer
    filterset_class = RecruitmentFilters
    project_path = "study__project"

    @extend_schema(request=NewLinkSerializer, responses={201: RecruitmentSerializer})
    def create(self, request: Request) -> Response:
        """Make an unpaid link: an open one or, with `id_parameter`, one for a panel."""
        given = self.read(NewLinkSerializer)
        link = draft_recruitment(given.pop("study"), Recruitment.Channel.LINK)
        if given.get("id_parameter"):
            given["identity"] = Recruitment.Identity.PARAMETER
        form = LinkForm(model_to_dict(link) | given, instance=link, may_pay=False)
        if "task_size" in given.keys() - form.fields.keys():
            raise exceptions.ValidationError({"task_size": ["The study's protocol fixes it."]})
        if not form.is_valid():
            raise exceptions.ValidationError(
                {name: list(map(str, each)) for name, each in form.errors.items()}
            )
        save_recruitment(link, self.user)
        return self.show(link, 201)
