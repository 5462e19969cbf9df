"""A pre-fork server's metrics, from the Python SDK. Prints the number of observations.

Usage: workers.py ENDPOINT WHEN, where WHEN says when the workers are forked: before the
first measurement, after it, or (own) before the SDK is set up with an id for each worker.
"""

import os
import sys

from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.metrics import Histogram
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource

WORKERS, ROUNDS, EACH = 3, 6, 40
endpoint, when = sys.argv[1:]


def set_up(instance: str) -> tuple[MeterProvider, Histogram]:
    reader = PeriodicExportingMetricReader(OTLPMetricExporter(endpoint), export_interval_millis=3_600_000)
    resource = Resource({"service.name": "python", "service.instance.id": instance})
    provider = MeterProvider([reader], resource, shutdown_on_exit=False)
    return provider, provider.get_meter("shop").create_histogram("http.server.request.duration", "s")


def work(number: int, turns: int, done: int) -> None:
    provider, durations = shared or set_up(str(os.getpid()))
    for _ in range(ROUNDS):
        os.read(turns, 1)
        for _ in range(EACH * (number + 1)):
            durations.record(0.1)
        provider.force_flush()
        os.write(done, b".")
    os._exit(0)


shared = None if when == "own" else set_up("server")
if shared and when == "after":
    shared[1].record(0.1)

# Workers take turns, so that every run is the same.
pipes = [(os.pipe(), os.pipe()) for _ in range(WORKERS)]
for n, (turn, answer) in enumerate(pipes):
    if os.fork() == 0:
        work(n, turn[0], answer[1])
for turn, answer in pipes * ROUNDS:
    os.write(turn[1], b".")
    os.read(answer[0], 1)
print(ROUNDS * EACH * sum(range(1, WORKERS + 1)) + (when == "after"))
