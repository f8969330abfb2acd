import socket
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from evalplatform.errors import Refusal
from evalplatform.operations.status import failed_jobs, queue_statuses, worker_statuses
from evalplatform.web.commands import InstallationCommand


class Command(InstallationCommand):
    help = "Show the server's queues and workers, and count its failed jobs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--worker-here", action="store_true", help="fail unless a worker lives on this host"
        )
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        queues, workers, failed = queue_statuses(), worker_statuses(), failed_jobs().count()
        hosts = {worker.name.partition("@")[2] for worker in workers if worker.is_alive}
        if options["worker_here"] and socket.gethostname() not in hosts:
            raise Refusal("No worker is alive on this machine.")
        lines = [
            *(
                f"Queue {q.name}: workers {q.workers}, running {q.running}, waiting {q.waiting}"
                for q in queues
            ),
            *(
                f"Worker {w.name} ({', '.join(w.queues)}): {'alive' if w.is_alive else 'silent'}"
                for w in workers
            ),
            f"Failed jobs: {failed}",
        ]
        data = {"queues": list(map(asdict, queues)), "workers": list(map(asdict, workers)), "failed": failed}
        self.report(data, "\n".join(lines))
