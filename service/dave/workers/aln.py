"""The ALN worker."""

from prometheus_client import Histogram

from dave.bus.bus import Bus
from dave.pipeline.models import Models
from dave.pipeline.observations import observe
from dave.workers.process import Stop
from dave.workers.reporter import Reporter

_BATCH = 64


def run(bus: Bus, models: Models, stop: Stop, consumer: str = "aln") -> None:
    """Turn candidates into observations until told to stop. A batch is whatever has queued up, from any camera."""
    reporter = Reporter(bus, consumer)
    seconds, buckets = reporter.stage("aln"), (1, 2, 4, 8, 16, 32, _BATCH)
    crops = Histogram("dave_aln_batch_crops", "Crops scored at once.", registry=reporter.registry, buckets=buckets)
    models.classifier.score([])  # Loads it, before the first post says that this worker is ready.
    while not stop:
        reporter.beat()
        if batch := bus.candidates.claim(consumer, limit=_BATCH, wait_seconds=0.25):
            with seconds.time():
                observations = observe(models, [delivery.item for delivery in batch])
            bus.observations.put(observations, done=(bus.candidates, batch))
            if scored := sum(len(observation.scores) for observation in observations):
                crops.observe(scored)
