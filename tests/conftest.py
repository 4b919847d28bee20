import os
import tempfile

from hypothesis import HealthCheck, settings

_cache = tempfile.TemporaryDirectory()
os.environ["FUNCTORIAL_CACHE"] = _cache.name

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
