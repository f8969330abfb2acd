import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest

Handler = Callable[[HttpRequest], HttpResponse]

request_logger = logging.getLogger("evalplatform.requests")

OWN_CONTENT_ONLY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
    "connect-src 'self'; frame-src 'self'; base-uri 'none'"
)


def refuse_nul(get_response: Handler) -> Handler:
    """PostgreSQL cannot compare text with a NUL in it, so no address may hold one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return HttpResponseBadRequest("The address holds a NUL character.", content_type="text/plain")
        return get_response(request)

    return middleware


def content_security_policy(get_response: Handler) -> Handler:
    """Follows what the view said about framing. A view that sets a policy of its own keeps it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # A rater's page sits in a marketplace's frame, and ends by posting or redirecting there.
        policy = OWN_CONTENT_ONLY
        if not getattr(response, "xframe_options_exempt", False):
            framers = "'self'" if response.get("X-Frame-Options") == "SAMEORIGIN" else "'none'"
            policy += f"; form-action 'self'; frame-ancestors {framers}"
        response.setdefault("Content-Security-Policy", policy)
        return response

    return middleware


def log_requests(get_response: Handler) -> Handler:
    """Names the route and never the address, which may hold a rater's token or a worker's id."""

    def middleware(request: HttpRequest) -> HttpResponse:
        began = time.perf_counter()
        response = get_response(request)
        route = f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"
        if route != "/healthz":
            facts = {
                "method": request.method,
                "route": route,
                "status": response.status_code,
                "ms": round((time.perf_counter() - began) * 1000, 1),
            }
            request_logger.info("%(method)s %(route)s %(status)s in %(ms)s ms", facts, extra={"facts": facts})
        return response

    return middleware
