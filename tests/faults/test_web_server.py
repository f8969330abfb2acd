from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from evalplatform.studies.models import Rating
from tests.faults.raters import Rater, acknowledged, plain_study
from tests.studies.raters import miscounted_items


def stored():
    return {(rating.visit_id, rating.number): rating.answers for rating in Rating.objects.submitted()}


def test_killed_twice_during_a_crowd_it_loses_no_acknowledged_rating_and_raters_resume(project, site):
    study = plain_study(project, sources=12, ratings_per_item=4)
    raters = [Rater(study, f"w{number}") for number in range(16)]

    def crowd(server, killed_after=None):
        saved = count(1)

        def go_on():
            if next(saved) == killed_after:
                server.kill()
            return True

        with ThreadPoolExecutor(len(raters)) as pool:
            list(pool.map(lambda rater: rater.rate_on(site, go_on), raters))

    server = site.serve()
    for _ in range(2):
        crowd(server, killed_after=25)
        assert not server.is_running
        server, survived = site.serve(), stored()
        assert acknowledged(raters).items() <= survived.items()
        interrupted = [rater for rater in raters if rater.has_work]
        assert interrupted
        for rater in interrupted:
            was_at = rater.path
            # An answer that was stored just before the kill is sent again, as its rater would.
            if (rater.visit.pk, rater.number) not in survived:
                rater.come_back(site)
                assert rater.path == was_at
    crowd(server)

    assert stored() == acknowledged(raters)
    assert Counter(Rating.objects.usable().values_list("item", flat=True)) == {
        item.pk: 4 for item in study.items.all()
    }
    assert miscounted_items(study) == []
    assert not Rating.objects.exclude(revisions=None).exists()
