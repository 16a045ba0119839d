"""Real runs against nginx's proxy cache, checked against its own log."""

import pytest

from loadlens.engine.analysis.compare.comparison import compare
from loadlens.engine.analysis.run.timeline import timeline
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.scenario.scenario import Engine, Load, Request, Scenario
from loadlens.engine.runner.session.session import Session
from support.nginx import nginx

CACHE = "proxy_cache_path $FOLDER/cache keys_zone=items:1m; log_format status $upstream_cache_status;"
PROXY = """
    location /items/ {
        proxy_pass http://127.0.0.1:$PORT/origin/;
        proxy_cache items;
        proxy_cache_valid 200 10m;
        add_header X-Cache-Status $upstream_cache_status;
        access_log $FOLDER/access.log status;
    }
    location /origin/ { return 200 "item"; }
"""


@pytest.mark.parametrize("transport", ["fast", "aiohttp"])
def test_the_hit_ratio_is_the_one_in_the_access_log(transport):
    with nginx(PROXY, http=CACHE) as server:
        scenario = Scenario(
            requests=(Request(url=server.url + "items/{{zipf 1 200}}"),),
            load=Load(rate_per_s=300, duration_s=2),
            engine=Engine(transport=transport),
        )
        run = Session(scenario).execute()
        logged = server.log()
    assert run.info.status == "complete", run.info.failure
    cache = summarize(run).cache
    assert len(logged) == 600
    assert (cache.hit_ms.count, cache.miss_ms.count) == (logged.count("HIT"), logged.count("MISS"))
    assert cache.hit_ratio == logged.count("HIT") / 600
    ratio = timeline(run).hit_ratio.ratio
    assert ratio[0] < ratio[-1]
    assert "throughput_is_rate" in [finding.code for finding in compare(run, run).findings]
